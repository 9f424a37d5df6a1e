- id: pitlint
  name: pitlint
  description: Report features that read the future, in SQL and training code.
  entry: pitlint lint
  language: python
  files: (?i)\.(sql|hql|sql\.j2|sql\.jinja|py|ipynb)$
  # pitlint spreads files over the cores itself.
  require_serial: true
- id: pitlint-fix
  name: pitlint fix
  description: Rewrite leaky SQL so that each window follows its sample.
  entry: pitlint fix --write
  language: python
  files: (?i)\.(sql|hql|sql\.j2|sql\.jinja)$
  require_serial: true

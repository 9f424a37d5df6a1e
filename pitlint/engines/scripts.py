"""A user's file as SQL that an engine can run."""

from pitlint.config import Config


def runnable(text: str, path: str, config: Config, dialect: str = "duckdb") -> str:
    if (config.dialect or "duckdb") == dialect:
        return text
    from pitlint.sql.parsing import parse_script

    script = parse_script(text, path, config.dialect, config.vars)
    return ";\n".join(statement.sql(dialect) for statement in script.statements)

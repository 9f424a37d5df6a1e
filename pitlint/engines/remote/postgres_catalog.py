"""Questions to PostgreSQL's catalog about what a table is tied to."""

LOCKED = "SELECT relation FROM pg_locks WHERE pid = pg_backend_pid() AND relation IS NOT NULL"
"""All that the transaction has read, even inside functions, whose bodies the catalog does not follow."""

IS_BEHIND = """
    WITH RECURSIVE edges(reader, source) AS (
        SELECT ev_class, refobjid FROM pg_rewrite JOIN pg_depend ON objid = pg_rewrite.oid
        WHERE classid = 'pg_rewrite'::regclass AND refclassid = 'pg_class'::regclass
        UNION SELECT inhparent, inhrelid FROM pg_inherits
        UNION SELECT inhrelid, inhparent FROM pg_inherits
    ), inputs(id) AS (
        SELECT unnest(%(read)s::oid[]) UNION SELECT to_regclass(unnest(%(declared)s::text[]))::oid
        UNION SELECT source FROM edges JOIN inputs ON reader = id
    )
    SELECT FROM inputs WHERE id = to_regclass(%(table)s)
"""
"""Has a row if the inputs reach the table through views, materialized views, partitions or inheritance."""

TIES = """
    SELECT 'it is the ' || pg_describe_object(tableoid, oid, 0) || ', not a table'
    FROM pg_class WHERE oid = to_regclass(%(table)s) AND relkind NOT IN ('r', 'p')
    UNION ALL
    SELECT 'it is partitioned, and its partitions would go with it'
    FROM pg_class WHERE oid = to_regclass(%(table)s) AND relkind = 'p'
    UNION ALL
    SELECT 'its rows are part of ' || inhparent::regclass
    FROM pg_inherits WHERE inhrelid = to_regclass(%(table)s)
    UNION ALL
    SELECT pg_describe_object(classid, objid, 0) || ' depends on it'
    FROM pg_depend WHERE refclassid = 'pg_class'::regclass AND refobjid = to_regclass(%(table)s)
    GROUP BY classid, objid HAVING bool_and(deptype = 'n')
"""
"""Reasons why the table cannot be dropped alone. Its own indexes and constraints have another `deptype`."""

SELECT 'slow_query' AS event_type,
       'warn' AS level,
       -- A driver's own name says nothing of which service this is.
       CASE WHEN application_name IN ('', 'psql', 'PostgreSQL JDBC Driver') THEN datname::text
            ELSE application_name END AS service,
       datname AS database,
       usename AS "user",
       pid,
       query_start AS started,
       round(extract(epoch FROM clock_timestamp() - query_start) * 1000) AS duration_ms,
       concat('slow query, running for ', round(extract(epoch FROM clock_timestamp() - query_start)::numeric, 1), ' s',
              ', waiting on ' || wait_event_type || ':' || wait_event,
              ', blocked by pid ' || nullif(array_to_string(pg_blocking_pids(pid), ', '), ''),
              ': ', query) AS message
FROM pg_stat_activity
WHERE pid <> pg_backend_pid()
  AND (backend_type = 'client backend' AND state = 'active'
       AND query_start < clock_timestamp() - make_interval(secs => $1)
       OR query = '<insufficient privilege>' AND datname IS NOT NULL)

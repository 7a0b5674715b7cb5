-- What `cuwhy sql` shows under --from, --to, --pid and --device. A temporary view hides the public
-- view of its name, and selects what a cursor would.

-- Each row is a statement to run. A view is filtered by whichever of the columns it has.
-- name: filtered_views
WITH known(name, has_span, has_instant, has_process, has_device) AS (
    SELECT v.name, sum(c.name IN ('start_ns', 'duration_ns')) = 2, sum(c.name = 'time_ns'),
           sum(c.name = 'process_id'), sum(c.name = 'device')
    FROM main.sqlite_master v, pragma_table_info(v.name, 'main') c
    WHERE v.type = 'view' AND v.name NOT IN ('processes', 'call_budget', 'launches', 'gpu_gaps')
    GROUP BY v.name)
SELECT printf('CREATE TEMP VIEW "%w" AS SELECT * FROM main."%w" WHERE 1', name, name)
    || CASE WHEN has_span THEN printf(
           ' AND start_ns <= %d AND start_ns + ifnull(duration_ns, 0) >= %d', ?2, ?1) ELSE '' END
    || CASE WHEN has_instant THEN printf(' AND time_ns BETWEEN %d AND %d', ?1, ?2) ELSE '' END
    || CASE WHEN has_process AND ?3 >= 0 THEN
           ' AND (process_id IS NULL OR process_id IN (SELECT id FROM temp.processes))' ELSE '' END
    || CASE WHEN has_device AND ?4 >= 0 THEN printf(' AND ifnull(device, %d) = %d', ?4, ?4)
       ELSE '' END
FROM known
UNION ALL
SELECT printf('CREATE TEMP VIEW processes AS SELECT * FROM main.processes WHERE %d IN (-1, pid)', ?3)
UNION ALL
SELECT 'CREATE TEMP VIEW call_budget AS SELECT * FROM main.call_budget b '
    || 'WHERE EXISTS (SELECT 1 FROM temp.calls WHERE id = b.call_id)'
UNION ALL
SELECT 'CREATE TEMP VIEW launches AS SELECT * FROM main.launches l '
    || 'WHERE EXISTS (SELECT 1 FROM temp.gpu_ops WHERE id = l.gpu_op_id)'
UNION ALL
SELECT 'CREATE TEMP VIEW gpu_gaps AS SELECT * FROM main.gpu_gaps g '
    || 'WHERE EXISTS (SELECT 1 FROM temp.gpu_ops WHERE id = g.gpu_op_id)';

-- The private tables of a trace. store/rows.h mirrors them, and explains the columns; views.sql
-- gives their public form. To stay small, they hold integers only (strings are ids into `name`),
-- 0 stands for "no id", and there are no indexes: `segment` finds a stretch of time.

-- name: schema
CREATE TABLE meta(key TEXT PRIMARY KEY, value) WITHOUT ROWID;
CREATE TABLE word(list TEXT, number INTEGER, text TEXT, PRIMARY KEY(list, number)) WITHOUT ROWID;
CREATE TABLE name(id INTEGER PRIMARY KEY, text TEXT NOT NULL);
CREATE TABLE fact(process_id, device, key TEXT, value TEXT, PRIMARY KEY(process_id, device, key))
    WITHOUT ROWID;
CREATE TABLE loss(process_id, what TEXT, count, PRIMARY KEY(process_id, what)) WITHOUT ROWID;
CREATE TABLE segment(kind, block, start_ns, end_ns, PRIMARY KEY(kind, block)) WITHOUT ROWID;

CREATE TABLE process(id INTEGER PRIMARY KEY, host_id INT, pid INT, parent_pid INT, rank INT,
    command_id INT, start_ns INT, end_ns INT, ending INT);
CREATE TABLE thread(id INTEGER PRIMARY KEY, process_id INT, tid INT, name_id INT, policy INT,
    priority INT, affinity_id INT);
CREATE TABLE api(id INTEGER PRIMARY KEY, layer INT, name_id INT, class INT);
CREATE TABLE queue(id INTEGER PRIMARY KEY, process_id INT, ordinal INT, device INT, stream INT);
CREATE TABLE shape(id INTEGER PRIMARY KEY, kind INT, name_id INT, grid_x INT, grid_y INT,
    grid_z INT, block_x INT, block_y INT, block_z INT, direction INT, source INT, destination INT,
    in_graph INT);
CREATE TABLE module(id INTEGER PRIMARY KEY, path_id INT, build_id_id INT);
CREATE TABLE site(id INTEGER PRIMARY KEY, function_id INT, file_id INT, line INT, module_id INT,
    address INT, python INT, own INT);
CREATE TABLE stack(id INTEGER PRIMARY KEY, site_id INT, first_frame_id INT, frame_count INT);
CREATE TABLE frame(id INTEGER PRIMARY KEY, stack_id INT, site_id INT);

CREATE TABLE call(id INTEGER PRIMARY KEY, start_ns INT, duration_ns INT, thread_id INT, api_id INT,
    queue_id INT, flags INT, result INT, bytes INT, handle INT, detail INT, stack_id INT,
    correlation INT, tracer_head_ns INT, tracer_tail_ns INT, ioctl_ns INT);
CREATE TABLE op(id INTEGER PRIMARY KEY, start_ns INT, duration_ns INT, queue_id INT, shape_id INT,
    call_id INT, bytes INT);
CREATE TABLE span(id INTEGER PRIMARY KEY, start_ns INT, duration_ns INT, thread_id INT,
    call_id INT, kind INT, amount_ns INT, name_id INT, targets_id INT);
CREATE TABLE wait(id INTEGER PRIMARY KEY, start_ns INT, duration_ns INT, thread_id INT,
    call_id INT, wait_id INT, lock_id INT, mode INT, holder_thread_id INT, holder_call_id INT,
    inferred INT);
CREATE TABLE compilation(id INTEGER PRIMARY KEY, start_ns INT, duration_ns INT, process_id INT,
    call_id INT, operation INT, cache_path_id INT, cache_bytes INT, module_name_id INT,
    targets_id INT, kernel_name_id INT);
CREATE TABLE paging(id INTEGER PRIMARY KEY, start_ns INT, duration_ns INT, process_id INT,
    device INT, kind INT, bytes INT, faults INT, address INT);
CREATE TABLE annotation(id INTEGER PRIMARY KEY, start_ns INT, duration_ns INT, thread_id INT,
    name_id INT, domain_id INT, kind INT, finished INT);
CREATE TABLE sample(id INTEGER PRIMARY KEY, start_ns INT, duration_ns INT, process_id INT,
    device INT, kind INT, value INT);
CREATE TABLE skew(id INTEGER PRIMARY KEY, start_ns INT, duration_ns INT, process_id INT,
    device INT, offset_ns INT, uncertainty_ns INT);

CREATE TABLE budget(id INTEGER PRIMARY KEY, tracer INT, lock INT, jit INT, module_load INT,
    init INT, gpu_wait INT, descheduled INT, wakeup INT, queue_full INT, kernel_driver INT,
    self INT, unknown INT, op_id INT, own_op_ns INT);
CREATE TABLE gap(id INTEGER PRIMARY KEY, duration_ns INT, cause INT, call_id INT, host_ns INT);

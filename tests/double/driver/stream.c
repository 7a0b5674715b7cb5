/* Streams and events: the GPU is nothing but the time at which each stream runs dry. */
#include "double/driver/driver.h"

#define LAUNCH_LATENCY_NS 3000
#define GAP_BETWEEN_OPS_NS 500

struct CUevent_st {
    CUcontext context;
    _Atomic int64_t done_ns;
};

static uint32_t last_stream_id = 6;

CUstream stream_find(CUcontext context, CUstream handle)
{
    if (context && (!handle || handle == CU_STREAM_LEGACY))
        return &context->streams[0];
    for (int i = 0; context && i < STREAMS_MAX; i++)
        if (handle == &context->streams[i] && handle->id)
            return handle;
    return NULL;
}

static CUresult stream_missing(void)
{
    return context_current() ? CUDA_ERROR_INVALID_HANDLE : context_missing();
}

bool stream_id(CUcontext context, CUstream handle, uint32_t *id)
{
    CUstream stream = stream_find(context, handle);
    if (stream)
        *id = stream->id;
    return stream != NULL;
}

void streams_reset(CUcontext context)
{
    model_lock();
    memset(context->streams, 0, sizeof context->streams);
    context->streams[0] = (struct CUstream_st){.id = ++last_stream_id, .context = context};
    model_unlock();
}

int64_t context_busy_until_ns(CUcontext context)
{
    int64_t until_ns = 0;
    model_lock();
    for (int i = 0; i < STREAMS_MAX; i++)
        until_ns = max_i64(until_ns, context->streams[i].busy_until_ns);
    model_unlock();
    return until_ns;
}

/* The default stream and the blocking streams wait for each other. Needs the model's lock. */
static int64_t ready_ns(CUstream stream)
{
    CUstream all = stream->context->streams;
    int64_t until_ns = stream->busy_until_ns;
    int others = stream == all ? STREAMS_MAX : !stream->non_blocking;
    for (int i = 0; i < others; i++)
        if (!all[i].non_blocking)
            until_ns = max_i64(until_ns, all[i].busy_until_ns);
    return until_ns;
}

static int64_t stream_busy_until_ns(CUstream stream)
{
    model_lock();
    int64_t until_ns = ready_ns(stream);
    model_unlock();
    return until_ns;
}

static void wait_for_queue_space(CUcontext context)
{
    model_lock();
    int64_t free_ns = context->queue_ends_ns[context->submissions % QUEUE_DEPTH];
    model_unlock();
    int64_t start_ns = clock_now_ns();
    if (free_ns > start_ns) {
        compute_for(free_ns - start_ns);
        tool_overhead(CUPTI_ACTIVITY_OVERHEAD_COMMAND_BUFFER_FULL, start_ns);
    }
}

void stream_schedule(CUstream stream, struct work *work, int64_t duration_ns)
{
    CUcontext context = stream->context;
    wait_for_queue_space(context);
    pthread_rwlock_rdlock(&driver_lock);
    model_lock();
    work->start_ns =
        max_i64(clock_now_ns() + LAUNCH_LATENCY_NS, ready_ns(stream) + GAP_BETWEEN_OPS_NS);
    work->end_ns = stream->busy_until_ns = work->start_ns + duration_ns;
    context->queue_ends_ns[context->submissions++ % QUEUE_DEPTH] = work->end_ns;
    model_unlock();
    pthread_rwlock_unlock(&driver_lock);
    work->device = context->device;
    work->context = context->uid;
    work->stream = stream->id;
}

CUresult stream_submit(CUstream handle, struct work *work, int64_t duration_ns)
{
    CUstream stream = stream_find(context_current(), handle);
    if (!stream)
        return stream_missing();
    if (stream->capture)
        return graph_add(stream->capture, work, duration_ns);
    stream_schedule(stream, work, duration_ns);
    tool_work(*work);
    return CUDA_SUCCESS;
}

static CUresult create_stream(CUstream *out, unsigned flags)
{
    CUcontext context = context_current();
    if (!context)
        return context_missing();
    pthread_rwlock_wrlock(&driver_lock);
    ioctl_for(knob("DOUBLE_ALLOC_US", 40) * NS_PER_US);
    model_lock();
    int slot = 1;
    while (slot < STREAMS_MAX && context->streams[slot].id)
        slot++;
    if (slot == STREAMS_MAX)
        misuse("too many streams", "");
    *out = &context->streams[slot];
    **out = (struct CUstream_st){
        .id = ++last_stream_id, .non_blocking = flags & CU_STREAM_NON_BLOCKING, .context = context};
    model_unlock();
    pthread_rwlock_unlock(&driver_lock);
    tool_resource(CUPTI_CBID_RESOURCE_STREAM_CREATED, context, *out);
    return CUDA_SUCCESS;
}

static CUresult destroy_stream(CUstream handle)
{
    if (!handle || !stream_find(context_current(), handle))
        return stream_missing();
    tool_resource(CUPTI_CBID_RESOURCE_STREAM_DESTROY_STARTING, handle->context, handle);
    model_lock();
    handle->id = 0;
    model_unlock();
    return CUDA_SUCCESS;
}

/* Needs the lock on its way out: a synchronise can hang although its work has ended. */
static CUresult synchronise(CUcontext context, int64_t until_ns)
{
    wait_for_gpu(context, until_ns);
    pthread_rwlock_rdlock(&driver_lock);
    pthread_rwlock_unlock(&driver_lock);
    return CUDA_SUCCESS;
}

static CUresult synchronise_stream(CUstream handle)
{
    CUstream stream = stream_find(context_current(), handle);
    return stream ? synchronise(stream->context, stream_busy_until_ns(stream)) : stream_missing();
}

static CUresult synchronise_context(void)
{
    CUcontext context = context_current();
    return context ? synchronise(context, context_busy_until_ns(context)) : context_missing();
}

static CUresult create_event(CUevent *out)
{
    if (!context_current())
        return context_missing();
    pthread_mutex_lock(&library_lock);
    *out = calloc(1, sizeof **out);
    pthread_mutex_unlock(&library_lock);
    if (!*out)
        return CUDA_ERROR_OUT_OF_MEMORY;
    (*out)->context = context_current();
    return CUDA_SUCCESS;
}

static CUresult destroy_event(CUevent event)
{
    free(event);
    return CUDA_SUCCESS;
}

static CUresult record_event(CUevent event, CUstream handle)
{
    CUstream stream = stream_find(context_current(), handle);
    if (!stream)
        return stream_missing();
    event->done_ns = stream_busy_until_ns(stream);
    return CUDA_SUCCESS;
}

static CUresult wait_for_event(CUstream handle, CUevent event)
{
    CUstream stream = stream_find(context_current(), handle);
    if (!stream)
        return stream_missing();
    model_lock();
    stream->busy_until_ns = max_i64(stream->busy_until_ns, event->done_ns);
    model_unlock();
    return CUDA_SUCCESS;
}

static CUresult readiness(int64_t done_ns)
{
    return done_ns <= clock_now_ns() ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
}

static CUresult exchange_capture_mode(CUstreamCaptureMode *mode)
{
    static _Thread_local CUstreamCaptureMode current;
    CUstreamCaptureMode former = current;
    current = *mode;
    *mode = former;
    return CUDA_SUCCESS;
}

/* `answer` may use `stream`, the one that `handle` names. */
#define ASK_STREAM(handle, answer)                                                                 \
    __extension__({                                                                                \
        CUstream stream = stream_find(context_current(), handle);                                  \
        stream ? (answer) : stream_missing();                                                      \
    })

CUresult cuStreamGetId(CUstream handle, unsigned long long *id)
{
    DRIVER_CALL(cuStreamGetId, ASK_STREAM(handle, (*id = stream->id, CUDA_SUCCESS)), handle, id);
}

CUresult cuStreamGetCtx(CUstream handle, CUcontext *context)
{
    DRIVER_CALL(cuStreamGetCtx, ASK_STREAM(handle, (*context = stream->context, CUDA_SUCCESS)),
                handle, context);
}

CUresult cuStreamQuery(CUstream handle)
{
    DRIVER_CALL(cuStreamQuery, ASK_STREAM(handle, readiness(stream_busy_until_ns(stream))), handle);
}

CUresult cuStreamIsCapturing(CUstream handle, CUstreamCaptureStatus *status)
{
    DRIVER_CALL(cuStreamIsCapturing,
                ASK_STREAM(handle, (*status = stream->capture != NULL, CUDA_SUCCESS)), handle,
                status);
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode)
{
    DRIVER_CALL(cuThreadExchangeStreamCaptureMode, exchange_capture_mode(mode), mode);
}

CUresult cuEventQuery(CUevent event)
{
    DRIVER_CALL(cuEventQuery, readiness(event->done_ns), event);
}

CUresult cuStreamCreate(CUstream *stream, unsigned flags)
{
    DRIVER_CALL(cuStreamCreate, create_stream(stream, flags), stream, flags);
}

CUresult cuStreamDestroy_v2(CUstream stream)
{
    DRIVER_CALL(cuStreamDestroy_v2, destroy_stream(stream), stream);
}

CUresult cuStreamSynchronize(CUstream stream)
{
    DRIVER_CALL(cuStreamSynchronize, synchronise_stream(stream), stream);
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags)
{
    DRIVER_CALL(cuStreamWaitEvent, wait_for_event(stream, event), stream, event, flags);
}

CUresult cuCtxSynchronize(void)
{
    DRIVER_CALL_WITH(cuCtxSynchronize, NULL, NULL, synchronise_context());
}

CUresult cuEventCreate(CUevent *event, unsigned flags)
{
    DRIVER_CALL(cuEventCreate, create_event(event), event, flags);
}

CUresult cuEventDestroy_v2(CUevent event)
{
    DRIVER_CALL(cuEventDestroy_v2, destroy_event(event), event);
}

CUresult cuEventRecord(CUevent event, CUstream stream)
{
    DRIVER_CALL(cuEventRecord, record_event(event, stream), event, stream);
}

CUresult cuEventSynchronize(CUevent event)
{
    DRIVER_CALL(cuEventSynchronize, synchronise(event->context, event->done_ns), event);
}

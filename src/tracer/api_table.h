/* What the tracer knows of each CUDA call: its class, and where its arguments are. A call that it
 * has never heard of is traced all the same, as CLASS_OTHER. */
#ifndef CUWHY_TRACER_API_TABLE_H
#define CUWHY_TRACER_API_TABLE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "base/vocabulary.h"

/* An api number is a callback id of CUPTI's, plus API_DRIVER for the driver's. */
#define API_DRIVER 2048
#define API_LIMIT (2 * API_DRIVER)

enum api_trait {
    TRAIT_FREQUENT = 1 << 0,      /* cheap and common for its class: stacks are sampled */
    TRAIT_MAKES_HANDLE = 1 << 1,  /* the handle argument points at the result */
    TRAIT_PER_THREAD = 1 << 2,    /* stream 0 is the thread's own */
    TRAIT_RUNTIME_START = 1 << 3, /* the runtime makes this driver call as it starts */
};

/* Work beyond recording, done even when the call is inside another: see setup_calls.c. */
enum api_duty {
    DUTY_NONE,
    DUTY_CREATE_CONTEXT,
    DUTY_SET_SCHEDULING,
    DUTY_LOAD_IMAGE,
    DUTY_LOAD_FILE,
    DUTY_WATCH_PAGING,
    DUTY_SET_POOL_ATTRIBUTE,
    DUTY_BEGIN_CAPTURE,
    DUTY_END_CAPTURE,
    DUTY_START_PROFILER,
    DUTY_STOP_PROFILER,
};

/* Arguments are given as their offset in CUPTI's parameter struct plus 1, and 0 for none. */
struct api {
    const char *name; /* as CUPTI gives it; a pattern in api_rows.def */
    uint8_t class, traits, duty;
    uint8_t bytes, rows, element_size; /* the size is their product */
    uint8_t handle, stream, flags, subject;
};

/* Fills in the api with this number from CUPTI's name for it, such as "cudaMalloc_v3020". */
void api_define(unsigned number, const char *cupti_name);

extern struct api api_table[API_LIMIT];

/* The length of the name without its suffixes of version and stream. */
size_t api_plain_length(const char *cupti_name);

static inline uint64_t api_word(const void *parameters, uint8_t where)
{
    uint64_t word = 0;
    if (where && parameters)
        memcpy(&word, (const char *)parameters + where - 1, sizeof word);
    return word;
}

static inline uint32_t api_int(const void *parameters, uint8_t where)
{
    uint32_t value = 0;
    if (where && parameters)
        memcpy(&value, (const char *)parameters + where - 1, sizeof value);
    return value;
}

#endif

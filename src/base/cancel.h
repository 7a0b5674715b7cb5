/* Keeps pthread_cancel from ending a thread inside code that runs in someone else's program. */
#ifndef CUWHY_BASE_CANCEL_H
#define CUWHY_BASE_CANCEL_H

#include <pthread.h>

static inline int cancel_hold_off(void)
{
    int former;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &former);
    return former;
}

static inline void cancel_restore(const int *former)
{
    pthread_setcancelstate(*former, &(int){0});
}

/* Until the end of the block. Any block that opens, reads, writes or closes a file needs it: those
 * are cancellation points, and the program may be holding locks where it expects none. */
#define WITHOUT_CANCELLATION                                                                       \
    __attribute__((cleanup(cancel_restore), unused)) const int cancel_state = cancel_hold_off()

#endif

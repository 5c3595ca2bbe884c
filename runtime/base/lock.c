#include "runtime/base/lock.h"

#include <pthread.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static void take(void) {
    pthread_mutex_lock(&mutex);
}

void library_unlock(void) {
    pthread_mutex_unlock(&mutex);
}

/* libc drops the handlers again if the library is unloaded. */
static void guard_forks(void) {
    pthread_atfork(take, library_unlock, library_unlock);
}

void library_lock(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, guard_forks);
    take();
}

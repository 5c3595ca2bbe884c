/* The Driver API functions that tests call beside the library's own, in the same form. */
#ifndef STREW_TESTS_HOST_DRIVER_FUNCTIONS_H
#define STREW_TESTS_HOST_DRIVER_FUNCTIONS_H

#include "runtime/cuda/driver/driver.h"

#define ALL_DRIVER_FUNCTIONS(X)                                                                    \
    DRIVER_FUNCTIONS(X)                                                                            \
    X(context_create, cuCtxCreate, 3020)                                                           \
    X(context_destroy, cuCtxDestroy, 4000)                                                         \
    X(mem_get_info, cuMemGetInfo, 3020)                                                            \
    X(stream_wait_value, cuStreamWaitValue32, 11070)                                               \
    X(stream_begin_capture, cuStreamBeginCapture, 10010)                                           \
    X(stream_end_capture, cuStreamEndCapture, 10000)                                               \
    X(graph_instantiate, cuGraphInstantiateWithFlags, 11040)                                       \
    X(graph_launch, cuGraphLaunch, 10000)                                                          \
    X(graph_destroy, cuGraphDestroy, 10000)                                                        \
    X(graph_exec_destroy, cuGraphExecDestroy, 10000)

#endif

/* Stands between the program, the library included, and malloc, through the linker's --wrap.
 * Starting a thread counts as an allocation too. */
#ifndef STREW_TESTS_FAULTS_HEAP_H
#define STREW_TESTS_FAULTS_HEAP_H

#include <stdbool.h>
#include <stdint.h>

/* Makes one allocation fail: 1 is the next, and 0 none. */
void heap_fail_at(int64_t countdown);
bool heap_has_failed(void);

/* The blocks that were allocated and are not yet freed. */
int heap_live_blocks(void);

#endif

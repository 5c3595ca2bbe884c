/* One lock for all state that threads share and change rarely. A fork waits for it, so a child
 * never finds it held by a thread that the child lacks. Hold it briefly, and call nothing that
 * may take it again or wait. */
#ifndef STREW_RUNTIME_BASE_LOCK_H
#define STREW_RUNTIME_BASE_LOCK_H

void library_lock(void);
void library_unlock(void);

#endif

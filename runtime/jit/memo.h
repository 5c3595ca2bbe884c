/* Lets the threads of one runtime compile each kernel once even where no folder can be written. */
#ifndef STREW_RUNTIME_JIT_MEMO_H
#define STREW_RUNTIME_JIT_MEMO_H

#include "runtime/jit/jit.h"

/* One kernel that was not found on disk. It lasts as long as its memo. */
struct memo_item;

/* Starts as all zero. */
struct memo {
    struct memo_item *items;
};

void memo_release(struct memo *memo);

/* Adds the item if it is new. */
strew_status memo_find(struct memo *memo, const char *key, struct memo_item **item);

/* False if another thread kept it for all of `wait_ms`. */
bool memo_lock(struct memo_item *item, int64_t wait_ms);
void memo_unlock(struct memo_item *item);

/* These two copy the image, and need the item locked. Without memory they do nothing. */
void memo_keep(struct memo_item *item, const struct kernel_image *image);
bool memo_recall(const struct memo_item *item, struct kernel_image *image);

#endif

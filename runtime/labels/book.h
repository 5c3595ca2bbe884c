/* The labels of a stream's calls, for reports of bad indices that come long after the call.
 *
 * A report carries only its call's number, and a graph repeats that for as long as it lives. So the
 * number's top bits name a page of this book, which all calls with one label share. The book never
 * grows: a new label may take the page of one that has been idle, whose reports then go without. */
#ifndef STREW_RUNTIME_LABELS_BOOK_H
#define STREW_RUNTIME_LABELS_BOOK_H

#include "runtime/base/bad_index.h"
#include "runtime/labels/label.h"

enum { BOOK_PAGES = 2048, CALL_COUNT_BITS = 52 };

/* Starts as zeros. */
struct label_book {
    struct label_page {
        uint64_t first_call, last_call; /* counts of those with this label; 0: the page is blank */
        struct label label;
    } pages[BOOK_PAGES];
};

/* A call's number without its page. */
static inline uint64_t call_count_of(uint64_t call) {
    return call & ((UINT64_C(1) << CALL_COUNT_BITS) - 1);
}

/* Returns `latest_call` with the label's page, which the next call's number then has too. */
uint64_t label_book_enter(struct label_book *book, const char *text, uint64_t latest_call);

/* bad_index_report, with the label of the call. `book` may be NULL if no call had one. */
strew_status label_book_report(const struct label_book *book, struct bad_index bad);

#endif

#include "runtime/labels/book.h"

#include <string.h>
#include <xxhash.h>

/* The page that has the label, or else the longest idle of those that could. */
static struct label_page *find_page(struct label_book *book, const struct label *label) {
    enum { CANDIDATES = 32 };
    uint64_t hash = XXH3_64bits(label->chars, strlen(label->chars));
    struct label_page *idlest = &book->pages[hash % BOOK_PAGES];
    for (uint64_t i = 0; i < CANDIDATES && idlest->last_call; i++) {
        struct label_page *page = &book->pages[(hash + i) % BOOK_PAGES];
        if (strcmp(page->label.chars, label->chars) == 0)
            return page;
        if (page->last_call < idlest->last_call)
            idlest = page;
    }
    return idlest;
}

uint64_t label_book_enter(struct label_book *book, const char *text, uint64_t latest_call) {
    uint64_t count = call_count_of(latest_call);
    struct label label = label_from(text);
    struct label_page *page = find_page(book, &label);
    if (strcmp(page->label.chars, label.chars) != 0)
        *page = (struct label_page){.first_call = count + 1, .label = label};
    page->last_call = count + 1;
    return (uint64_t)(page - book->pages + 1) << CALL_COUNT_BITS | count;
}

strew_status label_book_report(const struct label_book *book, struct bad_index bad) {
    uint64_t page_number = bad.call >> CALL_COUNT_BITS; /* from 1 */
    bad.call = call_count_of(bad.call);
    strew_status status = bad_index_report(&bad);
    if (page_number == 0)
        return status;
    const struct label_page *page = &book->pages[page_number - 1];
    return bad.call < page->first_call ? status : label_fail(page->label.chars, status);
}

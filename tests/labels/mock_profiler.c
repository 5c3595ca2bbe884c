/* An NVTX injection library that writes its ranges down, as "name(" and ")". */
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#define EXPORTED __attribute__((visibility("default")))

typedef void any_fn(void);

struct callbacks {
    size_t size;
    int (*get_table)(unsigned module, any_fn ****table, unsigned *size);
};

EXPORTED char mock_ranges[1024];

static int note(const char *name, char bracket) {
    size_t used = strlen(mock_ranges);
    return snprintf(mock_ranges + used, sizeof mock_ranges - used, "%s%c", name, bracket);
}

static int push(const char *name) {
    return note(name, '(');
}

static int pop(void) {
    return note("", ')');
}

/* NOLINTNEXTLINE(readability-identifier-naming): NVTX names it */
EXPORTED int InitializeInjectionNvtx2(const void *(*get_export)(uint32_t id));

int InitializeInjectionNvtx2(const void *(*get_export)(uint32_t id)) {
    enum { CALLBACKS = 1, CORE = 1, LAST_MODULE = 6, RANGE_PUSH = 9, RANGE_POP = 11 };
    const struct callbacks *callbacks = get_export(CALLBACKS);
    any_fn ***table = NULL;
    unsigned size = 0;
    for (unsigned module = LAST_MODULE; module >= CORE; module--) {
        if (!callbacks->get_table(module, &table, &size))
            return 0;
        for (unsigned id = 1; id < size; id++)
            *table[id] = NULL;
    }
    if (size <= RANGE_POP)
        return 0;
    *table[RANGE_PUSH] = (any_fn *)push;
    *table[RANGE_POP] = (any_fn *)pop;
    return 1;
}

/* An expression gets a statement of its own if it is used twice, or if it would make a line too
 * long. Temporaries keep the formula's names where they can. */
#include "runtime/formula/derive/print.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "runtime/base/error.h"
#include "runtime/base/text.h"

enum {
    FEW_WORDS = 4,   /* that read better repeated than named */
    MANY_WORDS = 28, /* which also bounds the nesting */
};

struct printed {
    int uses;
    int words;        /* of its text, with names for the parts that have statements */
    bool is_named;    /* it has a statement */
    const char *name; /* or else it is numbered */
    int number;
};

struct printer {
    const struct expressions *all;
    struct printed *printed;
    struct text text;
    uint64_t taken; /* the formula's names that no temporary may get */
    int room;       /* for more names */
    int numbered;
};

/* Keys are no values, and optional() marks an index only where it stands. */
static bool can_be_named(const struct expression *own) {
    return own->kind != EXPRESSION_KEYS && own->kind != PHRASE_SLICE && own->kind > PHRASE_NAME &&
           !is_call(own, FUNCTION_optional);
}

static int count_words(const struct printer *printer, const struct expression *own) {
    int words = can_be_named(own) || (own->kind >= PHRASE_TRUTH && own->kind <= PHRASE_NAME);
    for (int i = 0; i < MOST_PARTS; i++)
        words +=
            printer->printed[own->parts[i]].is_named ? 1 : printer->printed[own->parts[i]].words;
    return words < MOST_PHRASES ? words : MOST_PHRASES;
}

static void choose_statements(struct printer *printer) {
    const struct expressions *all = printer->all;
    struct printed *printed = printer->printed;
    for (int number = 1; number < all->count; number++)
        printed[number].words = count_words(printer, &all->at[number]);
    for (int number = all->count - 1; number > 0; number--) {
        const struct expression *own = &all->at[number];
        int uses = printed[number].uses;
        printed[number].is_named |=
            uses > 0 && can_be_named(own) &&
            (own->kind == EXPRESSION_UPDATE || (uses > 1 && printed[number].words > FEW_WORDS));
        for (int i = 0; i < MOST_PARTS && uses; i++)
            printed[own->parts[i]].uses += printed[number].is_named ? 1 : uses;
        printed[0].uses = 0;
    }
    for (int number = 1; number < all->count; number++) {
        const struct expression *own = &all->at[number];
        printed[number].words = count_words(printer, own);
        if (printed[number].words <= FEW_WORDS && own->kind != EXPRESSION_UPDATE)
            printed[number].is_named = false;
        else if (printed[number].words > MANY_WORDS)
            printed[number].is_named = printed[number].uses && can_be_named(own);
    }
}

static void print_value(struct printer *printer, int number, int least_precedence);

static void print_call(struct printer *printer, const char *function,
                       const struct expression *own) {
    const char *comma = "";
    text_append(&printer->text, "%s(", function);
    for (int i = 0; i < MOST_PARTS; i++) {
        bool has_keyword = is_reducing(own) && i != POSITIONAL;
        if (!own->parts[i])
            continue;
        text_append(&printer->text, "%s%s%s", comma, has_keyword ? KEYWORD_NAMES[i] : "",
                    has_keyword ? "=" : "");
        print_value(printer, own->parts[i], 0);
        comma = ", ";
    }
    text_append(&printer->text, ")");
}

static void print_keys(struct printer *printer, int keys) {
    const struct expression *at = printer->all->at;
    for (const char *ahead = "["; keys; keys = at[keys].parts[1], ahead = ", ") {
        const struct expression *key = &at[at[keys].parts[0]];
        text_append(&printer->text, "%s", ahead);
        for (int i = 0; i < 2 && key->kind == PHRASE_SLICE; i++) {
            text_append(&printer->text, "%s", i ? ":" : "");
            if (at[key->parts[i]].kind != PHRASE_NONE)
                print_value(printer, key->parts[i], 0);
        }
        if (key->kind != PHRASE_SLICE)
            print_value(printer, at[keys].parts[0], 0);
    }
    text_append(&printer->text, "]");
}

static const struct infix *infix_of(int operation) {
    const struct infix *infix = INFIXES;
    while (infix->sign && (int)infix->operation != operation)
        infix++;
    return infix;
}

static int precedence_of(const struct expression *own) {
    if (own->kind == PHRASE_INVERT || is_operation(own, OPERATION_negate))
        return PRECEDENCE_UNARY;
    return own->kind == PHRASE_OPERATION && infix_of(own->code)->sign
               ? infix_of(own->code)->precedence
               : PRECEDENCE_ATOM;
}

static void print_operator(struct printer *printer, const struct expression *own, int precedence) {
    if (precedence == PRECEDENCE_UNARY) {
        text_append(&printer->text, "%s", own->kind == PHRASE_INVERT ? "~" : "-");
        print_value(printer, own->parts[0], precedence);
        return;
    }
    bool joins_from_the_left =
        precedence != PRECEDENCE_COMPARISON && precedence != PRECEDENCE_POWER;
    print_value(printer, own->parts[0], precedence + !joins_from_the_left);
    text_append(&printer->text, " %s ", infix_of(own->code)->sign);
    print_value(printer, own->parts[1], precedence + 1);
}

static void print_leaf(struct printer *printer, const struct expression *own) {
    struct text *text = &printer->text;
    if (own->kind == PHRASE_INTEGER)
        text_append(text, "%" PRId64, own->integer);
    else if (own->kind == PHRASE_REAL && !isinf(own->real))
        text_append_real(text, own->real, false);
    else
        text_append(text, "%s",
                    own->kind == PHRASE_NAME    ? printer->all->names[own->code]
                    : own->kind == PHRASE_REAL  ? "1e999"
                    : own->kind == PHRASE_TRUTH ? (own->code ? "True" : "False")
                    : own->kind == PHRASE_NONE  ? "None"
                                                : "...");
}

static void print_expression(struct printer *printer, const struct expression *own,
                             int least_precedence) {
    int precedence = precedence_of(own);
    if (precedence < PRECEDENCE_ATOM) {
        text_append(&printer->text, "%s", precedence < least_precedence ? "(" : "");
        print_operator(printer, own, precedence);
        text_append(&printer->text, "%s", precedence < least_precedence ? ")" : "");
    } else if (own->kind == EXPRESSION_SUBSCRIPT) {
        print_value(printer, own->parts[0], PRECEDENCE_ATOM);
        print_keys(printer, own->parts[1]);
    } else if (own->kind > PHRASE_NAME) {
        print_call(printer,
                   own->kind == PHRASE_CALL   ? FUNCTION_NAMES[own->code]
                   : own->kind == PHRASE_CAST ? strew_dtype_name(own->code)
                                              : OPERATION_FACTS[own->code].name,
                   own);
    } else {
        print_leaf(printer, own);
    }
}

static void print_value(struct printer *printer, int number, int least_precedence) {
    const struct printed *printed = &printer->printed[number];
    if (!printed->is_named)
        print_expression(printer, &printer->all->at[number], least_precedence);
    else if (printed->name)
        text_append(&printer->text, "%s", printed->name);
    else
        text_append(&printer->text, "_%d", printed->number);
}

static void print_statement(struct printer *printer, int number) {
    const struct expression *own = &printer->all->at[number];
    print_value(printer, number, 0);
    text_append(&printer->text, " = ");
    if (own->kind == EXPRESSION_UPDATE) {
        print_value(printer, own->parts[0], 0);
        text_append(&printer->text, "; ");
        print_value(printer, number, 0);
        print_keys(printer, own->parts[1]);
        text_append(&printer->text, " %s= ", own->code == ASSIGNS ? "" : infix_of(own->code)->sign);
        print_value(printer, own->parts[2], 0);
    } else {
        print_expression(printer, own, 0);
    }
    text_append(&printer->text, "\n");
}

static void name_temporary(struct printer *printer, int number) {
    int hint = printer->all->at[number].name - 1;
    if (hint >= 0 && printer->room > 0 && !(printer->taken >> hint & 1)) {
        printer->printed[number].name = printer->all->names[hint];
        printer->taken |= UINT64_C(1) << hint;
        printer->room--;
    } else {
        printer->printed[number].number = ++printer->numbered;
    }
}

/* A result that others need is written where it is computed, and read back. A name that is read and
 * then written has its first value kept. */
static void place_results(struct printer *printer, const struct result *results, int count) {
    const struct expressions *all = printer->all;
    for (int i = 0; i < count; i++)
        printer->printed[results[i].value].uses++;
    choose_statements(printer);
    bool is_used[ALL_NAMES] = {0};
    for (int i = 0; i < count; i++) {
        struct printed *printed = &printer->printed[results[i].value];
        if (printed->is_named && !printed->name && results[i].is_exact &&
            all->at[results[i].value].kind != EXPRESSION_UPDATE)
            printed->name = all->names[results[i].name];
        is_used[results[i].name] = true;
    }
    for (int number = 1; number < all->count; number++) {
        const struct expression *own = &all->at[number];
        if (own->kind != PHRASE_NAME || !printer->printed[number].uses)
            continue;
        bool is_list = all->task->bound[own->code % MOST_NAMES].kind == BOUND_TABLES;
        printer->printed[number].is_named = is_used[own->code] && !is_list;
        is_used[own->code] = true;
    }
    for (int name = 0; name < ALL_NAMES; name++)
        printer->room -= is_used[name];
}

static strew_status print_all(struct printer *printer, const struct result *results, int count) {
    place_results(printer, results, count);
    for (int number = 1; number < printer->all->count; number++) {
        struct printed *printed = &printer->printed[number];
        if (!printed->is_named)
            continue;
        if (!printed->name)
            name_temporary(printer, number);
        if (printer->numbered == NUMBERED)
            return FAIL(STREW_ERROR_ARGUMENT, "it is past the limit of %d temporaries",
                        NUMBERED - 1);
        print_statement(printer, number);
    }
    for (int i = 0; i < count; i++) {
        const char *name = printer->all->names[results[i].name];
        if (printer->printed[results[i].value].name == name)
            continue;
        text_append(&printer->text, "%s = ", name);
        print_value(printer, results[i].value, 0);
        text_append(&printer->text, "\n");
    }
    return STREW_OK;
}

strew_status print_results(const struct expressions *all, const struct result *results, int count,
                           uint64_t reserved, char **text) {
    struct printer printer = {all, calloc((size_t)all->count, sizeof *printer.printed),
                              .taken = reserved, .room = MOST_NAMES};
    strew_status status = printer.printed ? print_all(&printer, results, count) : FAIL_NO_MEMORY();
    if (status == STREW_OK)
        status = text_finish(&printer.text, text);
    free(printer.text.chars);
    free(printer.printed);
    return status;
}

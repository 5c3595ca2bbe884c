/* A formula's text as a tree. It knows names, but nothing of what they are bound to. */
#ifndef STREW_RUNTIME_FORMULA_SYNTAX_H
#define STREW_RUNTIME_FORMULA_SYNTAX_H

#include "runtime/problem/program.h"

enum { MOST_NAMES = STREW_FORMULA_MAX_NAMES, NAME_SIZE = 64, MOST_PHRASES = 4096 };

/* The temporaries _0 to _999 take the positions after the names. They have no entry in the tables.
 */
enum { NUMBERED = 1000, MOST_VARIABLES = MOST_NAMES + NUMBERED };

/* With `code`, and then the parts. */
enum phrase_kind {
    PHRASE_NONE,
    PHRASE_ELLIPSIS,
    PHRASE_TRUTH,
    PHRASE_INTEGER,
    PHRASE_REAL,
    PHRASE_NAME,      /* its position */
    PHRASE_OPERATION, /* an enum operation (operands) */
    PHRASE_INVERT,    /* (operand) */
    PHRASE_CAST,      /* a strew_dtype (operand) */
    PHRASE_CALL,      /* an enum function (arguments) */
    PHRASE_SLICE,     /* (start, stop), each of which may be PHRASE_NONE */
    PHRASE_SUBSCRIPT, /* (table, keys) */
    PHRASE_STATEMENT, /* the operation of `+=` or the like, or ASSIGNS (target, value) */
};

enum { ASSIGNS = -1 };

/* Those that are not elementwise operations or casts. From `sum` on they work on groups. */
/* clang-format off */
#define FUNCTIONS(X) \
    X(where) X(len) X(arange) X(unique) X(zeros_like) X(per_entry) X(optional) X(stacked_row) \
    X(sum) X(prod) X(mean) X(min) X(max) X(var) X(std) X(logsumexp) X(softmax) X(log_softmax) \
    X(count) X(argmin) X(argmax) X(sort)
/* clang-format on */

#define KEYWORDS(X) X(axis) X(by) X(offsets) X(size) X(where) X(keepdims) X(ddof)

#define X(name) FUNCTION_##name,
enum function { FUNCTIONS(X) FUNCTION_COUNT };
#undef X
#define X(name) KEYWORD_##name,
enum keyword { POSITIONAL, KEYWORDS(X) KEYWORD_COUNT };
#undef X

extern const char *const FUNCTION_NAMES[FUNCTION_COUNT], *const KEYWORD_NAMES[KEYWORD_COUNT];

/* Whether its result has the shape of its value. */
static inline bool normalises(int function) {
    return function == FUNCTION_softmax || function == FUNCTION_log_softmax;
}

struct operation_facts {
    const char *name;
    int arity;
    unsigned typing;
};

extern const struct operation_facts OPERATION_FACTS[OPERATION_COUNT];

/* Higher ones bind more tightly. */
enum { PRECEDENCE_COMPARISON = 1, PRECEDENCE_UNARY = 8, PRECEDENCE_POWER, PRECEDENCE_ATOM };

struct infix {
    const char *sign;
    int precedence;
    enum operation operation;
};

/* It ends with one that has no sign. */
extern const struct infix INFIXES[];

struct text_place {
    int line, column;
};

/* Phrases name each other by their positions, where 0 stands for none. */
struct phrase {
    enum phrase_kind kind;
    int code;
    int first;            /* of its parts */
    int next;             /* part of the same phrase, or statement */
    enum keyword keyword; /* that it is given under */
    int depth;
    struct text_place place;
    union {
        int64_t integer;
        double real;
    };
};

static inline bool calls(const struct phrase *phrase, enum function function) {
    return phrase->kind == PHRASE_CALL && phrase->code == (int)function;
}

struct syntax {
    struct phrase *phrases;
    int phrase_count;
    int first_statement;
    int name_count;
    char names[MOST_NAMES][NAME_SIZE];
    unsigned uses[MOST_NAMES];            /* STREW_NAME_INPUT and the like */
    struct text_place places[MOST_NAMES]; /* of the last assignment, else of the first use */
};

/* Free `phrases` even after a failure. */
strew_status syntax_parse(const char *text, struct syntax *syntax);

/* The argument of a call that is given under that keyword, or 0. */
int phrase_argument(const struct syntax *syntax, int call, enum keyword keyword);

/* Whether they are the same but for spacing, and the keywords that they are given under. */
bool phrases_match(const struct syntax *syntax, int a, int b);

/* Sets the message of a mistake at that place, unless `*status` holds an earlier one. Returns 0. */
__attribute__((format(printf, 3, 4))) int
formula_fail(strew_status *status, struct text_place place, const char *format, ...);

#endif

/* The grammar, which is a part of Python's. After a mistake its functions return 0, a harmless
 * phrase. */
#include <stdlib.h>
#include <string.h>

#include "runtime/base/dtype.h"
#include "runtime/base/error.h"
#include "runtime/formula/parse/token.h"
#include "runtime/spelling/nearest.h"

struct parser {
    struct scanner scanner;
    struct syntax *syntax;
    int nesting;
};

#define MISTAKE(parser, place, ...) formula_fail(&(parser)->scanner.status, place, __VA_ARGS__)

static bool sees(const struct parser *parser, const char *text) {
    return parser->scanner.status == STREW_OK && strcmp(parser->scanner.token.text, text) == 0;
}

static bool takes(struct parser *parser, const char *text) {
    if (!sees(parser, text))
        return false;
    scanner_advance(&parser->scanner);
    return true;
}

static int unexpected(struct parser *parser, const char *wanted) {
    const struct token *token = &parser->scanner.token;
    if (token->kind == TOKEN_END || token->kind == TOKEN_BREAK)
        return MISTAKE(parser, token->place, "the statement ends where %s must come", wanted);
    return MISTAKE(parser, token->place, "\"%s\" stands where %s must come", token->text, wanted);
}

static int too_deep(struct parser *parser, struct text_place place) {
    return MISTAKE(parser, place, "operations nest more than %d deep; give a part a name",
                   STREW_FORMULA_MAX_NESTING);
}

static int new_phrase(struct parser *parser, enum phrase_kind kind, int code,
                      struct text_place place) {
    struct syntax *syntax = parser->syntax;
    if (syntax->phrase_count == MOST_PHRASES)
        MISTAKE(parser, place, "a formula may have %d names, numbers and operations",
                MOST_PHRASES - 1);
    if (parser->scanner.status != STREW_OK)
        return 0;
    syntax->phrases[syntax->phrase_count] = (struct phrase){kind, code, .place = place};
    return syntax->phrase_count++;
}

/* Returns `whole`. */
static int add_part(struct parser *parser, int whole, int part) {
    struct phrase *phrases = parser->syntax->phrases;
    if (phrases[part].depth >= STREW_FORMULA_MAX_NESTING && phrases[whole].kind != PHRASE_STATEMENT)
        too_deep(parser, phrases[whole].place);
    if (parser->scanner.status != STREW_OK)
        return 0;
    int *link = &phrases[whole].first;
    while (*link)
        link = &phrases[*link].next;
    *link = part;
    if (phrases[whole].depth <= phrases[part].depth)
        phrases[whole].depth = phrases[part].depth + 1;
    return whole;
}

static int parse_expression(struct parser *parser, int precedence);

static int parse_number(struct parser *parser) {
    const struct token *token = &parser->scanner.token;
    bool is_hexadecimal = token->text[1] == 'x' || token->text[1] == 'X';
    bool is_real = !is_hexadecimal && strpbrk(token->text, ".eE");
    char *end = NULL;
    strew_scalar number = strew_uint(strtoull(token->text, &end, is_hexadecimal ? 16 : 10));
    if (is_real ? strew_scalar_parse(token->text, &number) != STREW_OK ||
                      number.kind != STREW_SCALAR_FLOAT
                : *end != '\0')
        return MISTAKE(parser, token->place, "\"%s\" is not a number", token->text);
    if (!is_real && number.integer > INT64_MAX)
        return MISTAKE(parser, token->place,
                       "%s does not fit in an i64; write it with a point if it is a float",
                       token->text);
    int phrase = new_phrase(parser, is_real ? PHRASE_REAL : PHRASE_INTEGER, 0, token->place);
    if (is_real)
        parser->syntax->phrases[phrase].real = number.real;
    else
        parser->syntax->phrases[phrase].integer = (int64_t)number.integer;
    scanner_advance(&parser->scanner);
    return phrase;
}

static int name_phrase(struct parser *parser, const struct token *word) {
    struct syntax *syntax = parser->syntax;
    size_t digits = strspn(word->text + 1, "0123456789");
    if (word->text[0] == '_' && digits >= 1 && digits <= 3 && !word->text[1 + digits])
        return new_phrase(parser, PHRASE_NAME, MOST_NAMES + (int)strtol(word->text + 1, NULL, 10),
                          word->place);
    int position = 0;
    while (position < syntax->name_count && strcmp(syntax->names[position], word->text) != 0)
        position++;
    if (position == MOST_NAMES)
        return MISTAKE(parser, word->place, "a formula may have %d names", MOST_NAMES);
    if (position == syntax->name_count) {
        memcpy(syntax->names[syntax->name_count++], word->text, NAME_SIZE);
        syntax->places[position] = word->place;
    }
    return new_phrase(parser, PHRASE_NAME, position, word->place);
}

/* These three are not inlined, to keep their large frames out of the recursion. */
__attribute__((noinline)) static int call_phrase(struct parser *parser, const struct token *word) {
    struct nearest nearest = {.word = word->text};
    for (int function = 0; function < FUNCTION_COUNT; function++)
        if (nearest_matches(&nearest, FUNCTION_NAMES[function]))
            return new_phrase(parser, PHRASE_CALL, function, word->place);
    for (int operation = 0; operation < OPERATION_COUNT; operation++)
        if (OPERATION_FACTS[operation].typing & CALLED &&
            nearest_matches(&nearest, OPERATION_FACTS[operation].name))
            return new_phrase(parser, PHRASE_OPERATION, operation, word->place);
    for (strew_dtype dtype = STREW_BOOL; strew_dtype_name(dtype); dtype++)
        if (dtype_kind_of(dtype) != KIND_COMPLEX &&
            nearest_matches(&nearest, strew_dtype_name(dtype)))
            return new_phrase(parser, PHRASE_CAST, (int)dtype, word->place);
    return MISTAKE(parser, word->place, "there is no function \"%s\"%s", word->text,
                   nearest_hint(&nearest));
}

/* Takes the `name=` ahead of an argument, if there is one. */
__attribute__((noinline)) static enum keyword parse_keyword(struct parser *parser, int call) {
    struct scanner ahead = parser->scanner;
    const struct token word = ahead.token;
    scanner_advance(&ahead);
    if (word.kind != TOKEN_WORD || strcmp(ahead.token.text, "=") != 0)
        return POSITIONAL;
    parser->scanner = ahead;
    scanner_advance(&parser->scanner);
    const struct phrase *phrase = &parser->syntax->phrases[call];
    if (phrase->kind != PHRASE_CALL || phrase->code < FUNCTION_sum)
        return MISTAKE(parser, word.place, "only reductions take keywords, such as %s=", word.text);
    struct nearest nearest = {.word = word.text};
    for (enum keyword keyword = POSITIONAL + 1; keyword < KEYWORD_COUNT; keyword++) {
        if (!nearest_matches(&nearest, KEYWORD_NAMES[keyword]))
            continue;
        if (phrase_argument(parser->syntax, call, keyword))
            MISTAKE(parser, word.place, "%s= is given twice", word.text);
        return keyword;
    }
    return MISTAKE(parser, word.place, "there is no keyword \"%s\"%s", word.text,
                   nearest_hint(&nearest));
}

__attribute__((noinline)) static void check_arguments(struct parser *parser, int call,
                                                      const char *name) {
    const struct phrase *phrases = parser->syntax->phrases, *phrase = &phrases[call];
    int function = phrase->kind == PHRASE_CALL ? phrase->code : -1, count = 0, ways = 0;
    bool takes_three = function == FUNCTION_where || function == FUNCTION_per_entry ||
                       function == FUNCTION_stacked_row;
    int arity = phrase->kind == PHRASE_OPERATION ? OPERATION_FACTS[phrase->code].arity
                : takes_three                    ? 3
                              : function != FUNCTION_count && function != FUNCTION_sort;
    unsigned given = 0;
    for (int part = phrase->first; part; part = phrases[part].next) {
        count += phrases[part].keyword == POSITIONAL;
        ways += phrases[part].keyword >= KEYWORD_axis && phrases[part].keyword <= KEYWORD_offsets;
        given |= 1U << phrases[part].keyword;
    }
    if (count != arity)
        MISTAKE(parser, phrase->place, "%s takes %d value%s without a keyword, not %d", name, arity,
                arity == 1 ? "" : "s", count);
    if (function == FUNCTION_sort && (given & ~(1U << KEYWORD_size)) != 1U << KEYWORD_by)
        MISTAKE(parser, phrase->place, "sort needs by=, and takes only size= beside it");
    if (function >= FUNCTION_sum && ways != 1)
        MISTAKE(parser, phrase->place, "%s needs one of axis=, by= and offsets=", name);
    if (given >> KEYWORD_size & 1 && !(given >> KEYWORD_by & 1))
        MISTAKE(parser, phrase->place, "size= goes with by=");
    if (given >> KEYWORD_keepdims & 1 && !(given >> KEYWORD_axis & 1))
        MISTAKE(parser, phrase->place, "keepdims= goes with axis=");
    if (given >> KEYWORD_ddof & 1 && function != FUNCTION_var && function != FUNCTION_std)
        MISTAKE(parser, phrase->place, "ddof= is for var and std");
}

static int parse_word(struct parser *parser) {
    const struct token word = parser->scanner.token;
    bool is_true = sees(parser, "True");
    if (takes(parser, "True") || takes(parser, "False"))
        return new_phrase(parser, PHRASE_TRUTH, is_true, word.place);
    if (takes(parser, "None"))
        return new_phrase(parser, PHRASE_NONE, 0, word.place);
    scanner_advance(&parser->scanner);
    if (!takes(parser, "("))
        return name_phrase(parser, &word);
    int call = call_phrase(parser, &word);
    for (bool has_more = true; has_more && !sees(parser, ")"); has_more = takes(parser, ",")) {
        enum keyword keyword = parse_keyword(parser, call);
        int argument = parse_expression(parser, 0);
        parser->syntax->phrases[argument].keyword = keyword;
        add_part(parser, call, argument);
    }
    if (!takes(parser, ")"))
        return unexpected(parser, "\",\" or \")\"");
    check_arguments(parser, call, word.text);
    return call;
}

static int parse_bound(struct parser *parser) {
    bool is_absent = sees(parser, ":") || sees(parser, ",") || sees(parser, "]");
    return is_absent ? new_phrase(parser, PHRASE_NONE, 0, parser->scanner.token.place)
                     : parse_expression(parser, 0);
}

static int parse_key(struct parser *parser) {
    struct text_place place = parser->scanner.token.place;
    if (takes(parser, "..."))
        return new_phrase(parser, PHRASE_ELLIPSIS, 0, place);
    int start = sees(parser, ":") ? parse_bound(parser) : parse_expression(parser, 0);
    if (!takes(parser, ":"))
        return start;
    int slice = add_part(parser, new_phrase(parser, PHRASE_SLICE, 0, place), start);
    add_part(parser, slice, parse_bound(parser));
    return sees(parser, ":") ? MISTAKE(parser, place, "a slice takes no step") : slice;
}

static int parse_operand(struct parser *parser) {
    const struct token *token = &parser->scanner.token;
    struct text_place place = token->place;
    int phrase = 0;
    if (takes(parser, "+"))
        return parse_expression(parser, PRECEDENCE_UNARY);
    bool inverts = sees(parser, "~");
    if (takes(parser, "-") || takes(parser, "~")) {
        phrase =
            new_phrase(parser, inverts ? PHRASE_INVERT : PHRASE_OPERATION, OPERATION_negate, place);
        return add_part(parser, phrase, parse_expression(parser, PRECEDENCE_UNARY));
    }
    if (takes(parser, "(")) {
        phrase = parse_expression(parser, 0);
        if (!takes(parser, ")"))
            return unexpected(parser, "\")\"");
    } else {
        phrase = token->kind == TOKEN_NUMBER ? parse_number(parser)
                 : token->kind == TOKEN_WORD ? parse_word(parser)
                                             : unexpected(parser, "a value");
    }
    while (takes(parser, "[")) {
        phrase = add_part(parser, new_phrase(parser, PHRASE_SUBSCRIPT, 0, place), phrase);
        do
            add_part(parser, phrase, parse_key(parser));
        while (takes(parser, ",") && !sees(parser, "]"));
        if (!takes(parser, "]"))
            return unexpected(parser, "\",\" or \"]\"");
    }
    return phrase;
}

/* Takes the operators that bind more tightly than `precedence`. */
static int parse_expression(struct parser *parser, int precedence) {
    if (parser->nesting > STREW_FORMULA_MAX_NESTING)
        too_deep(parser, parser->scanner.token.place);
    if (parser->scanner.status != STREW_OK)
        return 0;
    parser->nesting++;
    int left = parse_operand(parser);
    for (bool has_compared = false;;) {
        const struct infix *infix = INFIXES;
        struct text_place place = parser->scanner.token.place;
        while (infix->sign && !sees(parser, infix->sign))
            infix++;
        if (infix->precedence <= precedence)
            break;
        if (has_compared)
            MISTAKE(parser, place, "comparisons do not chain; write (a < b) & (b < c)");
        has_compared = infix->precedence == PRECEDENCE_COMPARISON;
        scanner_advance(&parser->scanner);
        left = add_part(parser, new_phrase(parser, PHRASE_OPERATION, (int)infix->operation, place),
                        left);
        add_part(parser, left,
                 parse_expression(parser, infix->precedence == PRECEDENCE_POWER
                                              ? PRECEDENCE_UNARY
                                              : infix->precedence));
    }
    parser->nesting--;
    return left;
}

static void note_reads(struct syntax *syntax, int number, bool only_measures) {
    const struct phrase *phrase = &syntax->phrases[number];
    if (phrase->kind == PHRASE_NAME && phrase->code < MOST_NAMES) {
        unsigned *uses = &syntax->uses[phrase->code];
        if (*uses & STREW_NAME_WRITTEN)
            *uses &= ~(unsigned)STREW_NAME_UNREAD;
        else if (*uses != STREW_NAME_INPUT)
            *uses = STREW_NAME_INPUT | (only_measures ? STREW_NAME_MEASURED : 0);
    }
    if (phrase->kind == PHRASE_CALL) /* a length from `unique` depends on values */
        only_measures = (only_measures && phrase->code != FUNCTION_unique) ||
                        phrase->code == FUNCTION_len || phrase->code == FUNCTION_zeros_like;
    for (int part = phrase->first; part; part = syntax->phrases[part].next)
        note_reads(syntax, part, only_measures);
}

static int parse_statement(struct parser *parser) {
    struct syntax *syntax = parser->syntax;
    struct text_place place = parser->scanner.token.place;
    int target = parse_expression(parser, 0);
    int code = takes(parser, "+=")   ? OPERATION_add
               : takes(parser, "-=") ? OPERATION_subtract
               : takes(parser, "*=") ? OPERATION_multiply
                                     : ASSIGNS;
    if (code == ASSIGNS && !takes(parser, "="))
        return unexpected(parser, "\"=\", \"+=\", \"-=\" or \"*=\"");
    bool is_indexed = syntax->phrases[target].kind == PHRASE_SUBSCRIPT;
    const struct phrase *name =
        &syntax->phrases[is_indexed ? syntax->phrases[target].first : target];
    bool gives_sort = code == ASSIGNS && calls(&syntax->phrases[target], FUNCTION_sort);
    if (name->kind != PHRASE_NAME && !gives_sort)
        return MISTAKE(parser, place,
                       "only a name, or a name with one subscript, can be assigned to");
    int value = parse_expression(parser, 0);
    if (parser->scanner.token.kind > TOKEN_BREAK)
        return unexpected(parser, "the end of the statement");
    note_reads(syntax, value, false);
    if (is_indexed || code != ASSIGNS || gives_sort)
        note_reads(syntax, target, false);
    if (!gives_sort && name->code < MOST_NAMES) {
        syntax->uses[name->code] |= STREW_NAME_WRITTEN | STREW_NAME_UNREAD;
        syntax->places[name->code] = place;
    }
    return add_part(
        parser, add_part(parser, new_phrase(parser, PHRASE_STATEMENT, code, place), target), value);
}

strew_status syntax_parse(const char *text, struct syntax *syntax) {
    size_t length = strnlen(text, STREW_FORMULA_MAX_LENGTH + 1);
    *syntax = (struct syntax){.phrase_count = 1};
    if (length > STREW_FORMULA_MAX_LENGTH)
        return FAIL(STREW_ERROR_ARGUMENT, "formula: the text is longer than the limit of %d bytes",
                    STREW_FORMULA_MAX_LENGTH);
    /* A lone ":" makes the most phrases for its length: three. */
    syntax->phrases =
        calloc(length < MOST_PHRASES / 3 ? 3 * length + 2 : MOST_PHRASES, sizeof *syntax->phrases);
    if (!syntax->phrases)
        return FAIL_NO_MEMORY();
    struct parser parser = {.syntax = syntax};
    struct scanner *scanner = &parser.scanner;
    int *link = &syntax->first_statement;
    for (scanner_start(scanner, text); scanner->token.kind != TOKEN_END; scanner_advance(scanner)) {
        if (scanner->token.kind == TOKEN_BREAK)
            continue;
        *link = parse_statement(&parser);
        link = &syntax->phrases[*link].next;
    }
    if (!syntax->first_statement)
        MISTAKE(&parser, scanner->token.place, "there is no statement");
    return scanner->status;
}

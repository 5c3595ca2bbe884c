/* Cutting a formula's text into tokens. */
#ifndef STREW_RUNTIME_FORMULA_TOKEN_H
#define STREW_RUNTIME_FORMULA_TOKEN_H

#include "runtime/formula/parse/syntax.h"

enum token_kind { TOKEN_END, TOKEN_BREAK, TOKEN_WORD, TOKEN_NUMBER, TOKEN_SIGN };

struct token {
    enum token_kind kind;
    char text[NAME_SIZE];
    struct text_place place;
};

/* After a mistake it gives only TOKEN_END, which ends every loop of the parser. */
struct scanner {
    strew_status status;
    const char *rest;
    const char *line_start;
    int line;
    int open_brackets; /* within which a line break is a space */
    struct token token;
};

void scanner_start(struct scanner *scanner, const char *text);
void scanner_advance(struct scanner *scanner);

#endif

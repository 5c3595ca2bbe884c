#include "runtime/formula/parse/token.h"

#include <string.h>

#define DIGITS_TEXT "0123456789"
#define WORD_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_" DIGITS_TEXT

static bool is_one_of(char letter, const char *letters) {
    return letter && strchr(letters, letter);
}

static void pass_line_break(struct scanner *scanner) {
    scanner->rest += strncmp(scanner->rest, "\r\n", 2) == 0 ? 2 : 1;
    scanner->line_start = scanner->rest;
    scanner->line++;
}

static void pass_blanks(struct scanner *scanner) {
    for (;;) {
        scanner->rest += strspn(scanner->rest, " \t\f");
        if (*scanner->rest == '#')
            scanner->rest += strcspn(scanner->rest, "\r\n");
        bool continues = *scanner->rest == '\\' && is_one_of(scanner->rest[1], "\r\n");
        if (!continues && !(scanner->open_brackets > 0 && is_one_of(*scanner->rest, "\r\n")))
            return;
        scanner->rest += continues;
        pass_line_break(scanner);
    }
}

/* With any letters that follow it, so that the parser can refuse the whole. */
static size_t number_length(const char *text) {
    size_t length = strspn(text, WORD_LETTERS ".");
    bool has_signed_exponent = is_one_of(text[length - 1], "eE") && is_one_of(text[length], "+-") &&
                               !is_one_of(text[1], "xX");
    return has_signed_exponent ? length + 1 + strspn(text + length + 1, WORD_LETTERS) : length;
}

static size_t sign_length(const char *text) {
    static const char *const longer[] = {
        "...", "**", "//", "<<", ">>", "<=", ">=", "==", "!=", "+=", "-=", "*="};
    for (size_t i = 0; i < sizeof longer / sizeof *longer; i++)
        if (strncmp(text, longer[i], strlen(longer[i])) == 0)
            return strlen(longer[i]);
    return is_one_of(*text, "+-*/%&|^~<>=()[],:");
}

void scanner_advance(struct scanner *scanner) {
    pass_blanks(scanner);
    const char *text = scanner->rest;
    struct token *token = &scanner->token;
    *token = (struct token){.place = {scanner->line, (int)(text - scanner->line_start) + 1}};
    if (scanner->status != STREW_OK || !*text)
        return;
    if (is_one_of(*text, ";\r\n")) {
        token->kind = TOKEN_BREAK;
        *text == ';' ? (void)scanner->rest++ : pass_line_break(scanner);
        return;
    }
    bool is_number = is_one_of(text[*text == '.'], DIGITS_TEXT),
         is_word = is_one_of(*text, WORD_LETTERS);
    size_t length = is_number ? number_length(text)
                    : is_word ? strspn(text, WORD_LETTERS)
                              : sign_length(text);
    if (length >= NAME_SIZE)
        formula_fail(&scanner->status, token->place, "a name or a number may have %d characters",
                     NAME_SIZE - 1);
    else if (length == 0 && *text > ' ' && *text <= '~')
        formula_fail(&scanner->status, token->place, "\"%c\" is not part of the language", *text);
    else if (length == 0)
        formula_fail(&scanner->status, token->place,
                     "the byte 0x%02x is not part of the language, which is ASCII",
                     (unsigned char)*text);
    if (scanner->status != STREW_OK)
        return;
    token->kind = is_number ? TOKEN_NUMBER : is_word ? TOKEN_WORD : TOKEN_SIGN;
    memcpy(token->text, text, length);
    scanner->rest += length;
    scanner->open_brackets += is_one_of(*text, "([") - is_one_of(*text, ")]");
}

void scanner_start(struct scanner *scanner, const char *text) {
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    text +=
        strncmp(text, byte_order_mark, strlen(byte_order_mark)) == 0 ? strlen(byte_order_mark) : 0;
    *scanner = (struct scanner){.rest = text, .line_start = text, .line = 1};
    scanner_advance(scanner);
}

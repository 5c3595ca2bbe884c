/* strew config: each setting's value, and where it came from. */
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#include "cli/command.h"
#include "cli/json.h"

/* Quotes and control characters could end a value, and files read some Unicode as a plain space. */
static bool needs_escapes(const char *text) {
    static const char *const marks[] = {"\"", "\u00a0", "\u200b", "\u202f", "\ufeff"};
    for (size_t i = 0; i < sizeof marks / sizeof *marks; i++)
        if (strstr(text, marks[i]))
            return true;
    while ((unsigned char)*text >= ' ')
        text++;
    return *text != '\0';
}

/* Both return the width. */

static int print_escaped(const char *text) {
    int width = printf("$'");
    for (const unsigned char *at = (const unsigned char *)text; *at; at++)
        width += printf(*at < ' ' || *at > '~' || strchr("'\\", *at) ? "\\x%02x" : "%c", *at);
    return width + printf("'");
}

static int print_text(const char *text) {
    if (needs_escapes(text))
        return print_escaped(text);
    bool is_plain = !strpbrk(text, "#;'") && (unsigned char)*text <= '~';
    return printf(is_plain ? "%s" : "\"%s\"", text);
}

/* As a line of a settings file. */
static void print_line(const char *name, const char *value, const char *origin) {
    int width = printf("%-17s = ", name);
    width += print_text(value);
    printf("%*s # ", width < 48 ? 48 - width : 0, "");
    print_text(origin);
    putchar('\n');
}

static void print_member(size_t i, const char *value, const char *origin) {
    json_print_string(i == 0 ? "{\n  " : ",\n  ", strew_setting_name(i));
    json_print_string(": {\"value\": ", value);
    json_print_string(", \"origin\": ", origin);
    json_print_string(", \"help\": ", strew_setting_help(i));
    fputs(strew_setting_name(i + 1) ? "}" : "}\n}\n", stdout);
}

static enum outcome print_all(const strew_config *config, bool json) {
    for (size_t i = 0; strew_setting_name(i); i++) {
        const char *value, *origin;
        TRY_STREW(strew_config_get(config, strew_setting_name(i), &value, &origin));
        if (json)
            print_member(i, value, origin);
        else
            print_line(strew_setting_name(i), value, origin);
    }
    return DONE;
}

static enum outcome print_one(const strew_config *config, const char *name, bool json) {
    const char *value;
    if (strew_config_get(config, name, &value, NULL) != STREW_OK)
        return MISUSE("%s", strew_last_error());
    if (json)
        json_print_string("", value);
    puts(json ? "" : value);
    return DONE;
}

static enum outcome config(const struct arguments *arguments) {
    bool json = flag_value(arguments, "json") != NULL;
    if (arguments->word_count > 1)
        return MISUSE(
            "config shows one setting or all; change one in a file, a STREW_* variable or --set");
    return arguments->word_count == 1 ? print_one(arguments->config, arguments->words[0], json)
                                      : print_all(arguments->config, json);
}

const struct command config_command = {
    .name = "config",
    .synopsis = "[NAME] [--json]",
    .summary = "Show the settings and where each came from.",
    .details = "The output is itself a settings file. With a NAME, it is just that value.",
    .keeps_log_off = true,
    .flags = {JSON_FLAG},
    .run = config,
};

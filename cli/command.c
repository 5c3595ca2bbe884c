#include "cli/command.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/warnings.h"
#include "runtime/spelling/nearest.h"

/* What getopt_long returns, clear of all characters. */
enum { CODE_FIRST_FLAG = 256, CODE_SET = CODE_FIRST_FLAG + MAX_FLAGS, CODE_HELP = 'h' };

static int flag_count(const struct command *command) {
    int count = 0;
    while (count < MAX_FLAGS && command->flags[count].name)
        count++;
    return count;
}

const char *flag_value(const struct arguments *arguments, const char *name) {
    for (int i = 0; i < flag_count(arguments->command); i++)
        if (strcmp(arguments->command->flags[i].name, name) == 0)
            return arguments->values[i];
    return NULL;
}

static void print_flag(const struct flag *flag) {
    int width = printf("  --%s %s", flag->name, flag->value ? flag->value : "");
    printf("%*s %s\n", width < 25 ? 25 - width : 0, "", flag->help);
}

static void print_help(const struct command *command) {
    printf("usage: strew %s %s\n\n%s\n\n", command->name, command->synopsis, command->summary);
    for (int i = 0; i < flag_count(command); i++)
        print_flag(&command->flags[i]);
    print_flag(&(struct flag){"set", "NAME=VALUE", "change a setting; may be repeated"});
    if (command->details)
        printf("\n%s\n", command->details);
}

static enum outcome apply_setting(strew_config *config, const char *assignment) {
    const char *equals = strchr(assignment, '=');
    if (!equals)
        return MISUSE("--set takes NAME=VALUE, not \"%s\"", assignment);
    char *name = strndup(assignment, (size_t)(equals - assignment));
    if (!name)
        return FAIL_NO_MEMORY();
    strew_status status = strew_config_set(config, name, equals + 1);
    free(name);
    return status == STREW_OK ? DONE : MISUSE("%s", strew_last_error());
}

/* `word` is one that getopt_long did not take. */
static enum outcome refuse_flag(const struct option *options, int code, const char *word) {
    if (code == ':')
        return MISUSE("%s needs a value", word);
    if (optopt > 0 && optopt < CODE_FIRST_FLAG && optopt != CODE_HELP)
        return MISUSE("-%c is not a flag of this command", optopt);
    char name[64];
    snprintf(name, sizeof name, "%.*s", (int)strcspn(word, "="), word);
    struct nearest nearest = {.word = name + strspn(name, "-")};
    for (; options->name; options++)
        if (nearest_matches(&nearest, options->name))
            return MISUSE("%s takes no value", name);
    return MISUSE("%s is not a flag of this command%s", name, nearest_hint(&nearest));
}

static int flag_lettered(const struct command *command, int letter) {
    int i = 0;
    while (command->flags[i].name[0] != letter)
        i++;
    return i;
}

static enum outcome take_flag(struct arguments *arguments, int code) {
    if (code == CODE_SET)
        return apply_setting(arguments->config, optarg);
    int i =
        code >= CODE_FIRST_FLAG ? code - CODE_FIRST_FLAG : flag_lettered(arguments->command, code);
    const char *name = arguments->command->flags[i].name;
    const char *repeatable = arguments->command->repeatable;
    if (repeatable && strcmp(name, repeatable) == 0) {
        if (arguments->repeat_count == MAX_REPEATS)
            return MISUSE("--%s is given over %d times", name, MAX_REPEATS);
        arguments->repeats[arguments->repeat_count++] = optarg;
    } else if (arguments->values[i]) {
        return MISUSE("--%s is given twice", name);
    }
    arguments->values[i] = optarg ? optarg : "";
    return DONE;
}

static enum outcome parse_and_run(struct arguments *arguments, int argc, char **argv) {
    const struct command *command = arguments->command;
    struct option options[MAX_FLAGS + 3] = {
        {"set", required_argument, NULL, CODE_SET},
        {"help", no_argument, NULL, CODE_HELP},
    };
    for (int i = 0; i < flag_count(command); i++)
        options[2 + i] = (struct option){command->flags[i].name, command->flags[i].value != NULL,
                                         NULL, CODE_FIRST_FLAG + i};

    char letters[16];
    snprintf(letters, sizeof letters, ":h%s", command->letters ? command->letters : "");

    for (int code; (code = getopt_long(argc, argv, letters, options, NULL)) != -1;) {
        if (code == CODE_HELP) {
            print_help(command);
            return DONE;
        }
        if (code == ':' || code == '?')
            return refuse_flag(options, code, argv[optind - 1]);
        TRY(take_flag(arguments, code));
    }
    arguments->words = argv + optind;
    arguments->word_count = argc - optind;
    if (!command->keeps_log_off)
        TRY(warnings_enable(arguments->config));
    warn_of_misspelt_variables();
    return command->run(arguments);
}

enum outcome command_execute(const struct command *command, int argc, char **argv) {
    struct arguments arguments = {.command = command};
    TRY_STREW(strew_config_create(0, &arguments.config));
    enum outcome outcome = parse_and_run(&arguments, argc, argv);
    strew_config_destroy(arguments.config);
    return outcome;
}

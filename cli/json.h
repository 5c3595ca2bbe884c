/* Output for --json. */
#ifndef STREW_CLI_JSON_H
#define STREW_CLI_JSON_H

#define JSON_FLAG                                                                                  \
    { "json", NULL, "print JSON" }

/* Prints `before` as it is, then `text` as a JSON string, or null. Bytes that are not UTF-8 become
 * U+FFFD. */
void json_print_string(const char *before, const char *text);

#endif

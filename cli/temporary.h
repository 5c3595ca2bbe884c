/* Temporary files that a signal which ends the program does not leave behind. */
#ifndef STREW_CLI_TEMPORARY_H
#define STREW_CLI_TEMPORARY_H

/* Creates a file whose name is `path` and a random ending. Returns its descriptor and sets `*name`,
 * or returns -1 with errno. */
int temporary_create(const char *path, char **name);

/* For a file that has been renamed or removed. Its name, which may be NULL, is then gone too. */
void temporary_forget(const char *name);

#endif

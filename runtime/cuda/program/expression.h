/* A term as a CUDA expression. */
#ifndef STREW_RUNTIME_CUDA_PROGRAM_EXPRESSION_H
#define STREW_RUNTIME_CUDA_PROGRAM_EXPRESSION_H

#include "runtime/base/text.h"
#include "runtime/cuda/program/stages.h"

struct writer {
    const struct program *program;
    struct text text;
    unsigned char stages[MOST_TERMS];
    bool is_named[MOST_TERMS]; /* it has a line of its own; the others are spelled out where they
                                  are used */
};

/* Decides `stages` and `is_named`. */
void writer_start(struct writer *writer, const struct program *program);

void write_name(struct writer *writer, int number);
void write_definition(struct writer *writer, int number);

/* By its name, if it has one. */
void write_value(struct writer *writer, int number);

/* Of an access, as the templates spell it. */
const char *element_name(const struct term *term);

#endif

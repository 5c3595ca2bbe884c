#include "runtime/cuda/program/generate.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "runtime/base/error.h"
#include "runtime/cuda/program/expression.h"

#define WRITE(...) text_append(&writer->text, __VA_ARGS__)

#define EACH_TERM(term, program, wanted)                                                           \
    for (const struct term *term = (program)->terms + 1;                                           \
         term < (program)->terms + (program)->term_count; term++)                                  \
        if (term->kind == (wanted))

static int number_of(const struct writer *writer, const struct term *term) {
    return (int)(term - writer->program->terms);
}

static int lanes_of(const struct program *program, const struct term *total) {
    return term_varies(total) || (total->kind == TERM_TOTAL && program->reduces == REDUCES_ROWS)
               ? program->lanes
               : 1;
}

size_t program_totals_bytes(const struct program *program) {
    size_t bytes = 0;
    EACH_TERM(term, program, TERM_TOTAL)
    bytes += (strew_dtype_size(term->type) * (size_t)lanes_of(program, term) + 7) / 8 * 8;
    return bytes;
}

bool program_adds(const struct program *program) {
    EACH_TERM(term, program, TERM_ADD)
    return true;
    return false;
}

static void declare_total(struct writer *writer, const struct term *term, int indent) {
    static const char *const names[] = {[STREW_SUM] = "Sum",
                                        [STREW_PROD] = "Product",
                                        [STREW_MIN] = "Minimum",
                                        [STREW_MAX] = "Maximum"};
    WRITE("%*s%s<Lanes<%s, %d>> total%d;\n", indent, "", names[term->reduce],
          strew_dtype_name(term->type), lanes_of(writer->program, term), number_of(writer, term));
}

static void write_steps(struct writer *writer, int begin, int end, int indent) {
    const struct program *program = writer->program;
    for (const int *step = program->steps + begin; step < program->steps + end; step++) {
        const struct term *term = &program->terms[abs(*step)];
        if (*step < 0) {
            int depth = (int)term->detail;
            declare_total(writer, term, indent);
            WRITE("#pragma unroll%s\n%*sfor (i64 step%d = 0; step%d < lane(",
                  program->terms[term->args[1]].kind == TERM_CONSTANT && depth < 2 ? ""
                  : depth                                                          ? " 1"
                                                                                   : " 8",
                  indent, "", depth, depth);
            write_value(writer, term->args[1]);
            WRITE(", 0); step%d++) {\n", depth);
            indent += 4;
        } else if (term->kind == TERM_LOOP) {
            WRITE("%*stotal%d.join(", indent, "", *step);
            write_value(writer, term->args[0]);
            indent -= 4;
            WRITE(");\n%*s}\n", indent, "");
        } else if (writer->is_named[*step]) {
            WRITE("%*s", indent, "");
            if (term->kind != TERM_STORE && term->kind != TERM_ADD) {
                WRITE("const auto ");
                write_name(writer, *step);
                WRITE(" = ");
            }
            write_definition(writer, *step);
            WRITE(";\n");
        }
    }
}

static void write_list(struct writer *writer, const char *name, struct list list) {
    WRITE("using %s = List<%s, %d>;\n", name, list.dtype ? strew_dtype_name(list.dtype) : "void",
          list.word);
}

static void write_totals(struct writer *writer) {
    WRITE("struct Totals {\n");
    EACH_TERM(term, writer->program, TERM_TOTAL)
    declare_total(writer, term, 4);
    WRITE("\n    template <class Visit> void with(const Totals &other, Visit visit) {\n");
    EACH_TERM(term, writer->program, TERM_TOTAL)
    WRITE("        visit(total%d, other.total%d);\n", number_of(writer, term),
          number_of(writer, term));
    WRITE("    }\n};\n\n");
}

static void write_arrays(struct writer *writer) {
    const struct program *program = writer->program;
    bool is_written[MOST_WORDS] = {false};
    for (const struct term *term = program->terms; term < program->terms + program->term_count;
         term++) {
        if ((term->kind == TERM_LOAD || term->kind == TERM_STORE) && !is_written[term->detail]) {
            WRITE("        const Array<%s> array%d = words[%d];\n", element_name(term),
                  (int)term->detail, (int)term->detail);
            is_written[term->detail] = true;
        }
    }
}

static void write_load(struct writer *writer) {
    const struct program *program = writer->program;
    const char *separator = "";
    WRITE("        const Totals totals = part.reduce([&](%s) {\n",
          program->reduces == REDUCES_ROWS ? "i64 column" : "Integer entry");
    write_steps(writer, program->load_begin, program->store_begin, 12);
    WRITE("            return Totals{");
    EACH_TERM(term, program, TERM_TOTAL) {
        WRITE("%s", separator);
        write_value(writer, term->args[0]);
        separator = ", ";
    }
    WRITE("};\n        });\n        if (!part.stores)\n            return;\n");
}

static void write_formula(struct writer *writer) {
    const struct program *program = writer->program;
    WRITE("// Generated from one pass of a formula.\n#pragma nv_diag_suppress "
          "declared_but_not_referenced\n\nnamespace formula {\n\n");
    write_list(writer, "Length", program->length);
    if (program_has_groups(program)) {
        write_list(writer, "Offsets", program->offsets);
        write_list(writer, "Order", program->order);
    }
    WRITE("\n");
    if (program->reduces)
        write_totals(writer);
    WRITE("struct Formula {\n    static constexpr bool adds = %s;\n    const Words &words;\n    "
          "Indices indices;\n",
          program_adds(program) ? "true" : "false");
    EACH_TERM(term, program, TERM_ADD)
    WRITE("    Adder<%s> adder%d;\n", element_name(term), number_of(writer, term));
    WRITE("\n    %s {\n",
          program->reduces ? "template <class Part> void run(const Point &point, const Part &part)"
                           : "void run(const Point &point)");
    write_arrays(writer);
    if (program->reduces != REDUCES_ROWS)
        WRITE("        const i64 column = point.column();\n");
    write_steps(writer, 0, program->load_begin, 8);
    if (program->reduces)
        write_load(writer);
    write_steps(writer, program->store_begin, program->step_count, 8);
    WRITE("    }\n};\n\n} // namespace formula\n");
}

strew_status program_spec(const struct program *program, struct kernel_spec *spec) {
    const struct rules_argument *rules = &program->rules;
    struct writer writer;
    char *source = NULL, digits[40];
    writer_start(&writer, program);
    write_formula(&writer);
    TRY(text_finish(&writer.text, &source));
    *spec = (struct kernel_spec){.formula = source,
                                 .name = program_has_groups(program) ? "formula/groups"
                                         : program->reduces          ? "formula/rows"
                                                                     : "formula/each"};
    XXH128_hash_t hash = XXH3_128bits(source, strlen(source));
    snprintf(digits, sizeof digits, "0x%016" PRIx64 "%016" PRIx64, hash.high64, hash.low64);
    spec_define(spec, "FORMULA", digits);
    spec_define_number(spec, "RANK", (unsigned)program->rank);
    spec_define_number(spec, "LANES", (unsigned)program->lanes);
    spec_define_number(spec, "WORDS", (unsigned)program->word_count);
    spec_define_number(spec, "OUTSIDE", (unsigned)rules->outside);
    spec_define_number(spec, "PLAIN_RULES",
                       !rules->base && !rules->pads_u64 && !rules->pads_others);
    if (program_has_groups(program))
        spec_define_number(spec, "ONE_GROUP", program->reduces == REDUCES_ONE_GROUP);
    return STREW_OK;
}

#include "python/core/bindings.h"

#include <stdlib.h>
#include <string.h>

#include "python/core/arguments.h"
#include "python/core/groups.h"
#include "python/core/results.h"

enum kind { UNBOUND, NUMBER, TENSOR, TABLES, GROUPS, MADE };

/* What one name stands for. */
struct operand {
    enum kind kind;
    PyObject *given; /* borrowed */
    PyObject *held;  /* the tables as a tuple, the groups' capsule, or the result that was made */
    size_t table_count;
    struct tensor *tables;
    strew_tensor *table_views; /* side by side, as a binding needs them */
    struct tensor tensor;
};

/* NumPy's arrays count as numbers too, so DLPack decides. */
static bool is_number(PyObject *object) {
    static PyObject *dlpack_name; /* the GIL guards it */
    if (PyLong_Check(object) || PyFloat_Check(object))
        return true;
    if (!dlpack_name)
        dlpack_name = PyUnicode_InternFromString("__dlpack__");
    return dlpack_name && PyNumber_Check(object) &&
           !PyObject_HasAttr((PyObject *)Py_TYPE(object), dlpack_name);
}

/* The tables are held in a tuple, as another thread could empty a list. */
static bool hold_tables(struct operand *operand, const char *name) {
    operand->held = PySequence_Tuple(operand->given);
    return operand->held && (PyTuple_Size(operand->held) > 0 ||
                             PyErr_Format(PyExc_ValueError, "%s is a list of no tables", name));
}

static bool classify(struct operand *operand, const char *name) {
    if (operand->given == Py_None)
        return true;
    if (is_number(operand->given)) {
        operand->kind = NUMBER;
        return true;
    }
    if (PyList_Check(operand->given) || PyTuple_Check(operand->given)) {
        operand->kind = TABLES;
        return hold_tables(operand, name);
    }
    PyObject *library = library_of(operand->given, name);
    operand->kind = library == Py_None ? GROUPS : TENSOR;
    if (operand->kind == TENSOR)
        return library;
    operand->held = PyObject_GetAttrString(operand->given, "_handle");
    return operand->held && grouping_of(operand->held);
}

static strew_binding *append(struct bindings *bindings, const char *name) {
    strew_binding *binding = &bindings->list[bindings->count++];
    binding->name = name;
    return binding;
}

/* Their values are ignored, but one of them may be what a misspelt name was meant to be. */
static bool append_strangers(struct bindings *bindings, PyObject *keywords) {
    PyObject *key = NULL;
    for (Py_ssize_t position = 0; PyDict_Next(keywords, &position, &key, NULL);) {
        Py_ssize_t length = 0;
        const char *name = PyUnicode_AsUTF8AndSize(key, &length);
        if (!name)
            return false;
        if (formula_position(bindings->formula, key) == bindings->formula->name_count &&
            strlen(name) == (size_t)length)
            append(bindings, name)->number = strew_int(0);
    }
    return true;
}

static bool match(struct bindings *bindings, PyObject *keywords) {
    const struct formula *formula = bindings->formula;
    Py_ssize_t matched = 0;
    for (size_t i = 0; i < formula->name_count; i++) {
        struct operand *operand = &bindings->operands[i];
        operand->given = PyDict_GetItem(keywords, formula->names[i].key);
        if (operand->given && !classify(operand, formula->names[i].text))
            return false;
        matched += operand->given != NULL;
    }
    return matched == PyDict_Size(keywords) || append_strangers(bindings, keywords);
}

/* What is written comes before what is read, and groups last. 0 if it is on no device. */
static int claim_to_lead(const struct bindings *bindings, size_t position) {
    enum kind kind = bindings->operands[position].kind;
    if (kind == TENSOR || kind == TABLES)
        return bindings->formula->names[position].is_written ? 3 : 2;
    return kind == GROUPS;
}

static PyObject *tensor_of(const struct operand *operand) {
    if (operand->kind == GROUPS)
        return PyObject_GetAttrString(operand->given, "offsets");
    return Py_NewRef(operand->kind == TABLES ? PyTuple_GetItem(operand->held, 0) : operand->given);
}

/* The first tensor on a GPU takes the lead from one on the CPU, which may be pinned. */
static bool prefer_gpu(const struct bindings *bindings, size_t *lead) {
    size_t count = bindings->formula->name_count;
    int device = DEVICE_CPU;
    for (size_t turn = 0; turn < count && device == DEVICE_CPU; turn++) {
        size_t position = (*lead + turn) % count;
        if (!claim_to_lead(bindings, position))
            continue;
        PyObject *tensor = tensor_of(&bindings->operands[position]);
        bool found =
            tensor && tensor_device(tensor, bindings->formula->names[position].text, &device);
        Py_XDECREF(tensor);
        if (!found)
            return false;
        *lead = device == DEVICE_CPU ? *lead : position;
    }
    return true;
}

static bool find_site(struct bindings *bindings) {
    size_t lead = 0;
    for (size_t i = 1; i < bindings->formula->name_count; i++)
        if (claim_to_lead(bindings, i) > claim_to_lead(bindings, lead))
            lead = i;
    if (bindings->formula->name_count == 0 || !claim_to_lead(bindings, lead))
        return PyErr_Format(
            PyExc_TypeError,
            "no name in the formula is bound to a tensor, which says where it runs");
    bindings->lead = prefer_gpu(bindings, &lead) ? tensor_of(&bindings->operands[lead]) : NULL;
    return bindings->lead &&
           site_find(bindings->lead, bindings->formula->names[lead].text, &bindings->site);
}

static bool borrow_tables(struct operand *operand, const char *name, enum access access,
                          struct site *site) {
    size_t count = (size_t)PyTuple_Size(operand->held);
    operand->tables = calloc(count, sizeof *operand->tables);
    operand->table_views = calloc(count, sizeof *operand->table_views);
    if (!operand->tables || !operand->table_views)
        return PyErr_NoMemory();
    operand->table_count = count;
    for (size_t i = 0; i < count; i++) {
        PyObject *table = PyTuple_GetItem(operand->held, (Py_ssize_t)i);
        if (!tensor_borrow(table, name, access, site, &operand->tables[i]))
            return false;
        operand->table_views[i] = operand->tables[i].view;
    }
    return true;
}

/* NumPy's bool is no index, so only item() shows that it is no real number either. */
static bool read_number(PyObject *object, const char *name, strew_scalar *number) {
    if (PyFloat_Check(object)) {
        *number = strew_float(PyFloat_AsDouble(object));
        return true;
    }
    bool is_wrapped = !PyLong_Check(object) && PyObject_HasAttrString(object, "item");
    PyObject *plain = is_wrapped ? PyObject_CallMethod(object, "item", NULL) : Py_NewRef(object);
    bool was_read = plain && scalar_read(plain, number);
    Py_XDECREF(plain);
    return was_read || blame(name);
}

static bool bind(struct bindings *bindings, size_t position) {
    const struct formula_name *name = &bindings->formula->names[position];
    struct operand *operand = &bindings->operands[position];
    enum access access = name->is_written && bindings->purpose == FOR_RUNNING ? WRITING : READING;
    if (operand->kind == UNBOUND)
        return true;
    strew_binding *binding = append(bindings, name->text);
    switch (operand->kind) {
    case NUMBER:
        return read_number(operand->given, name->text, &binding->number);
    case GROUPS:
        binding->groups = grouping_of(operand->held)->groups;
        return true;
    case TABLES:
        if (!borrow_tables(operand, name->text, access, &bindings->site))
            return false;
        binding->tensor = operand->table_views;
        binding->table_count = operand->table_count;
        return true;
    default:
        binding->tensor = &operand->tensor.view;
        return tensor_borrow(operand->given, name->text, access, &bindings->site, &operand->tensor);
    }
}

static bool describe_output(struct bindings *bindings, size_t position) {
    const struct formula *formula = bindings->formula;
    struct operand *operand = &bindings->operands[position];
    strew_formula_result result;
    if (operand->kind != UNBOUND)
        return true;
    strew_status status = strew_formula_describe(formula->parsed, bindings->list,
                                                 formula->names[position].text, &result);
    if (!succeeded_under(formula->options.label, status))
        return false;
    struct tensor *tensor = &operand->tensor;
    memcpy(tensor->shape, result.shape, sizeof result.shape);
    tensor->view =
        (strew_tensor){.dtype = result.dtype, .rank = result.rank, .shape = tensor->shape};
    operand->kind = MADE;
    return true;
}

static bool make_output(struct bindings *bindings, size_t position) {
    const char *name = bindings->formula->names[position].text;
    struct operand *operand = &bindings->operands[position];
    if (operand->kind != MADE)
        return true;
    append(bindings, name)->tensor = &operand->tensor.view;
    if (bindings->purpose == FOR_PLANNING)
        return true;
    operand->held = result_like(bindings->site.library, bindings->lead, &operand->tensor.view);
    return operand->held &&
           tensor_borrow(operand->held, name, FILLING, &bindings->site, &operand->tensor);
}

/* All are described before any is bound, so that their order makes no difference. */
static bool make_outputs(struct bindings *bindings) {
    const struct formula *formula = bindings->formula;
    for (size_t i = 0; i < formula->output_count; i++)
        if (!describe_output(bindings, formula->outputs[i]))
            return false;
    for (size_t i = 0; i < formula->output_count; i++)
        if (!make_output(bindings, formula->outputs[i]))
            return false;
    return true;
}

bool bindings_prepare(struct bindings *bindings, const struct formula *formula, PyObject *keywords,
                      enum purpose purpose) {
    size_t most = (size_t)PyDict_Size(keywords) + formula->output_count;
    *bindings = (struct bindings){
        .formula = formula,
        .purpose = purpose,
        .operands = calloc(formula->name_count + 1, sizeof *bindings->operands),
        .list = calloc(most + 1, sizeof *bindings->list),
    };
    if (!bindings->operands || !bindings->list)
        return PyErr_NoMemory();
    if (!match(bindings, keywords) || !find_site(bindings))
        return false;
    for (size_t i = 0; i < formula->name_count; i++)
        if (!bind(bindings, i))
            return false;
    return make_outputs(bindings);
}

static void release_operand(struct operand *operand) {
    for (size_t i = 0; i < operand->table_count; i++)
        tensor_release(&operand->tables[i]);
    free(operand->tables);
    free(operand->table_views);
    tensor_release(&operand->tensor);
    Py_XDECREF(operand->held);
}

void bindings_release(struct bindings *bindings) {
    for (size_t i = 0; bindings->operands && i < bindings->formula->name_count; i++)
        release_operand(&bindings->operands[i]);
    free(bindings->operands);
    free(bindings->list);
    Py_XDECREF(bindings->lead);
    site_release(&bindings->site);
}

static PyObject *output(const struct bindings *bindings, size_t which) {
    const struct operand *operand = &bindings->operands[bindings->formula->outputs[which]];
    if (operand->kind != MADE)
        return Py_NewRef(operand->given);
    return result_finish(bindings->site.library, bindings->lead, operand->held);
}

PyObject *bindings_result(const struct bindings *bindings) {
    size_t count = bindings->formula->output_count;
    if (!bindings->formula->has_outputs)
        return Py_NewRef(Py_None);
    if (count == 1)
        return output(bindings, 0);
    PyObject *results = PyTuple_New((Py_ssize_t)count);
    for (size_t i = 0; results && i < count; i++) {
        PyObject *result = output(bindings, i);
        if (!result || PyTuple_SetItem(results, (Py_ssize_t)i, result) < 0)
            Py_CLEAR(results);
    }
    return results;
}

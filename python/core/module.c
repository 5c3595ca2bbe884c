/* strew._core: the part of the binding that runs on every call. */
#include "python/core/arguments.h"
#include "python/core/export.h"
#include "python/core/formula.h"
#include "python/core/formula_calls.h"
#include "python/core/formula_files.h"
#include "python/core/formula_shapes.h"
#include "python/core/groups.h"
#include "python/core/operations.h"
#include "python/core/site.h"
#include "python/core/xla.h"

PyMODINIT_FUNC PyInit__core(void);

PyMODINIT_FUNC PyInit__core(void) {
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "strew._core", .m_size = -1};
    PyObject *module = PyModule_Create(&definition);
    if (module && (!arguments_init() || PyModule_AddFunctions(module, operation_functions) < 0 ||
                   PyModule_AddFunctions(module, handle_functions) < 0 ||
                   PyModule_AddFunctions(module, groups_functions) < 0 ||
                   PyModule_AddFunctions(module, formula_functions) < 0 ||
                   PyModule_AddFunctions(module, formula_call_functions) < 0 ||
                   PyModule_AddFunctions(module, formula_file_functions) < 0 ||
                   PyModule_AddFunctions(module, formula_shape_functions) < 0 ||
                   PyModule_AddFunctions(module, site_functions) < 0 ||
                   PyModule_AddFunctions(module, export_functions) < 0 ||
                   PyModule_AddFunctions(module, xla_functions) < 0 ||
                   PyModule_AddStringConstant(module, "version", strew_version()) < 0))
        Py_CLEAR(module);
    return module;
}

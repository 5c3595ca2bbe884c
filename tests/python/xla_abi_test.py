"""strew's declarations of XLA's structs against jaxlib's. Some are used only on a GPU."""

import shutil
import subprocess
import unittest

from tests.python.frameworks_test import load

# strew's struct and XLA's, then pairs of fields.
FIELDS = """
    xla_version Api_Version major:major_version minor:minor_version
    xla_metadata Metadata version:api_version traits:traits
    xla_extension Metadata_Extension kind:extension_base.type metadata:metadata
    xla_text ByteSpan bytes:ptr length:len
    xla_buffer Buffer data:data
    xla_buffers Args count:size each:args
    xla_buffers Rets count:size each:rets
    xla_attributes Attrs count:size kinds:types values:attrs
    xla_frame CallFrame head.extension:extension_start api:api context:ctx
    xla_frame CallFrame operands:args results:rets attributes:attrs
    xla_make_error Error_Create_Args message:message code:errc
    xla_get_stream Stream_Get_Args context:ctx stream:stream
    xla_get_device DeviceOrdinal_Get_Args context:ctx ordinal:device_ordinal
    xla_allocate DeviceMemory_Allocate_Args context:ctx bytes:size alignment:alignment memory:data
    xla_release DeviceMemory_Free_Args context:ctx bytes:size memory:data
    xla_api Api version:api_version make_error:XLA_FFI_Error_Create get_stream:XLA_FFI_Stream_Get
    xla_api Api allocate:XLA_FFI_DeviceMemory_Allocate release:XLA_FFI_DeviceMemory_Free
    xla_api Api get_device:XLA_FFI_DeviceOrdinal_Get
"""
CODES = "INVALID_ARGUMENT RESOURCE_EXHAUSTED FAILED_PRECONDITION OUT_OF_RANGE INTERNAL"


def claims():
    yield "XLA_MAJOR == XLA_FFI_API_MAJOR"
    yield "XLA_EXTENSION_METADATA == +XLA_FFI_Extension_Metadata"
    yield "XLA_ATTRIBUTE_STRING == +XLA_FFI_AttrType_STRING"
    yield from (f"XLA_{code} == +XLA_FFI_Error_Code_{code}" for code in CODES.split())
    for ours, theirs, *pairs in map(str.split, FIELDS.strip().splitlines()):
        ours, theirs = f"struct {ours}", f"XLA_FFI_{theirs}"
        if theirs.endswith("_Args"):  # XLA refuses a request that is too short
            yield f"sizeof({ours}) >= {theirs}_STRUCT_SIZE"
        for one, other in (pair.split(":") for pair in pairs):
            yield f"offsetof({ours}, {one}) == offsetof({theirs}, {other})"
            yield f"sizeof((({ours} *)0)->{one}) == sizeof((({theirs} *)0)->{other})"


class XlaAbiTest(unittest.TestCase):
    def test_the_layouts_agree(self):
        headers = load("jax.ffi").include_dir()
        if not shutil.which("cc"):
            self.skipTest("no C compiler")
        source = '#include "python/core/xla_abi.h"\n#include "xla/ffi/api/c_api.h"\n'
        source += "".join(f'_Static_assert({claim}, "{claim}");\n' for claim in claims())
        command = ["cc", "-fsyntax-only", "-I.", f"-I{headers}", "-xc", "-"]
        compiled = subprocess.run(command, input=source, text=True, capture_output=True)
        self.assertEqual(compiled.returncode, 0, compiled.stderr)

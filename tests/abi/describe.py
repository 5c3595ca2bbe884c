"""Prints the ABI, a fact a line, from the library's symbols and the headers' debug information.

usage: python3 tests/abi/describe.py bazel-bin/libstrew.so.0 >tests/abi/abi.txt
"""

import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field


def output_of(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def exported_functions(library, flag="--dynamic"):
    """As NAME, or as NAME@@VERSION."""
    return re.findall(r"^\w+ [^A] (\S+)", output_of("nm", flag, "--defined-only", library), re.M)


@dataclass
class Entry:
    tag: str
    attributes: dict = field(default_factory=dict)
    children: list = field(default_factory=list)

    def __getattr__(self, attribute):
        return self.attributes.get(attribute, "")


def debug_entries(source):
    """Compiles `source`, and returns the entries at file scope."""
    with tempfile.NamedTemporaryFile() as file:
        flags = ["-g", "-fno-eliminate-unused-debug-types", "-Iinclude", "-c", "-xc"]
        output_of("gcc", *flags, "-", "-o", file.name, input=source)
        dump = output_of("readelf", "--debug-dump=info", file.name)
    by_offset, path = {}, [Entry("root")]
    for line in dump.splitlines():
        if head := re.match(r" <(\d+)><(\w+)>:.*DW_TAG_(\w+)", line):
            entry = by_offset[f"<0x{head[2]}>"] = Entry(head[3])
            path[int(head[1]) + 1 :] = [entry]
            path[-2].children.append(entry)
        elif attribute := re.search(r"DW_AT_(\w+) *: (?:\(.*\): )?(.*)", line):
            path[-1].attributes[attribute[1]] = attribute[2].strip()
    for entry in by_offset.values():
        entry.attributes["type"] = by_offset.get(entry.type)
    return path[1].children


def spell(kind):
    match kind and kind.tag:
        case None:
            return "void"
        case "pointer_type":
            return spell(kind.type) + "*"
        case "const_type":
            return spell(kind.type) + " const"
        case "array_type":
            return f"{spell(kind.type)}[{int(kind.children[0].upper_bound) + 1}]"
        case "subroutine_type":
            return f"({', '.join(spell(each.type) for each in kind.children)}) {spell(kind.type)}"
    return kind.name


def facts_of(entry):
    if entry.tag == "enumeration_type":
        yield from (f"{value.name} = {value.const_value}" for value in entry.children)
    elif entry.tag == "structure_type" and entry.byte_size:
        yield f"{entry.name} has {entry.byte_size} bytes"
        for member in entry.children:
            offset = member.data_member_location
            yield f"{entry.name}.{member.name} at {offset}: {spell(member.type)}"
    elif entry.tag == "typedef" and entry.type.tag == "subroutine_type":
        yield f"{entry.name}: {spell(entry.type)}"


def describe(library):
    functions = {name.split("@")[0]: name for name in exported_functions(library)}
    source = "#include <strew.h>\nenum { STREW_RANK_LIMIT = STREW_MAX_RANK };\n"
    source += "".join(f"__typeof__({name}) *of_{name};\n" for name in functions)
    facts = re.findall(r"soname: .*", output_of("readelf", "--dynamic", library))
    for entry in debug_entries(source):
        if entry.tag == "variable":
            facts.append(f"{functions[entry.name.removeprefix('of_')]}: {spell(entry.type.type)}")
        facts += (fact for fact in facts_of(entry) if fact.lower().startswith("strew_"))
    return facts


if __name__ == "__main__":
    print(*describe(sys.argv[1]), sep="\n")

// Assembles a kernel's GLSL from the files that are embedded in the library.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "gpu/compiler/variant.h"

namespace hekla::gpu {

struct SourceFile {
  std::string_view path;
  std::string_view text;
};

// Every .glsl file below src/. The build generates this function.
std::span<const SourceFile> embedded_sources();

// Makes `text` a kernel's source for the life of the process, and returns its path.
const char* add_source(const std::string& text);
// Null if it has not been added.
const char* find_source(const std::string& text);
std::string read_source(const std::string& path);

// The whole text of a variant: the device's macros, the variant's, gpu/compiler/prelude.glsl and
// the kernel.
// `#include "path"` is expanded once for each file, whatever conditionals surround it, and
// `#include NAME` takes the path from the variant's definition of NAME, if it has one. A file named
// *_template.glsl is expanded every time, as is one whose directive ends in `again`. A portable
// variant does without matrix units.
std::string assemble_source(const Variant& variant, bool is_portable);

}  // namespace hekla::gpu

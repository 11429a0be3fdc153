// IEEE 754 double arithmetic from integers, rounded to even and with subnormals.
//
// This is compiled apart from the kernels. gpu/compiler/float64/lowering.cpp replaces an
// instruction on doubles with a call of soft_<name>, which it finds by the name in operations.cpp
// and by its types. A suffix _as_<type> is ignored, and lets routines differ in their result alone.
// For a vector without a routine it calls the scalar one for each component, and for a struct it
// calls soft_<name>_<member>.
//
// Parameters are `const`, so that they are passed by value. A routine may compute with doubles if
// that does not lead back to itself. It may not use global variables, built-in ones included.
// Drivers inline every call, so the routines are kept short and select rather than branch.

#include "gpu/compiler/float64/arithmetic.glsl"
#include "gpu/compiler/float64/conversions.glsl"
#include "gpu/compiler/float64/functions.glsl"
#include "gpu/compiler/float64/subgroups.glsl"

void main() {}

// Defines apply_epilogue(), if there is an epilogue: the kernel EPILOGUE, which was written for
// codegen/pointwise.glsl.

#ifdef EPILOGUE
#undef Value
#include EPILOGUE
#endif

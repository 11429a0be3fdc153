// Defines apply_epilogue(), if there is an epilogue: the kernel EPILOGUE, which was written for
// codegen/pointwise.glsl.

#ifdef EPILOGUE
// A generated text before it has had its own.
#undef RUN_WIDTH
#undef WORD
#undef SLOT_POSITION
#undef STORE_OWN
#undef Value
#include EPILOGUE
#endif

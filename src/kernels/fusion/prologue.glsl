// Defines what prologue_hook.glsl declares, from texts for codegen/prologue_template.glsl.

#define FIRST_WORD PROLOGUE_START_0
#include PROLOGUE_0
#undef FIRST_WORD
#define FIRST_WORD PROLOGUE_START_1
#include PROLOGUE_1

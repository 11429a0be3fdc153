// Repeats a macro over the operands of elementwise.glsl, since GLSL has no templates. There are one
// to three outputs and at least one input.

#if OUTPUTS == 1
#define FOR_EACH_OUTPUT(F) F(0)
#elif OUTPUTS == 2
#define FOR_EACH_OUTPUT(F) F(0) F(1)
#else
#define FOR_EACH_OUTPUT(F) F(0) F(1) F(2)
#endif

// INPUTS_TO_n(F, G) applies F to the first input and G to the others, up to operand n.
#define INPUTS_TO_1(F, G) F(1)
#if OUTPUTS == 2
#define INPUTS_TO_2(F, G) F(2)
#else
#define INPUTS_TO_2(F, G) INPUTS_TO_1(F, G) G(2)
#endif
#if OUTPUTS == 3
#define INPUTS_TO_3(F, G) F(3)
#else
#define INPUTS_TO_3(F, G) INPUTS_TO_2(F, G) G(3)
#endif
#define INPUTS_TO_4(F, G) INPUTS_TO_3(F, G) G(4)
#define INPUTS_TO_5(F, G) INPUTS_TO_4(F, G) G(5)
#define INPUTS_TO_6(F, G) INPUTS_TO_5(F, G) G(6)
#define INPUTS_TO_7(F, G) INPUTS_TO_6(F, G) G(7)
#define INPUTS_TO_8(F, G) INPUTS_TO_7(F, G) G(8)
#define INPUTS_TO_9(F, G) INPUTS_TO_8(F, G) G(9)
#define INPUTS_TO_10(F, G) INPUTS_TO_9(F, G) G(10)
#define INPUTS_TO_11(F, G) INPUTS_TO_10(F, G) G(11)

#define FOR_EACH_INPUT(F) PASTE(INPUTS_TO_, LAST_OPERAND)(F, F)

#define FIRST_ARGUMENT(n) PASTE(argument, n)
#define NEXT_ARGUMENT(n) , PASTE(argument, n)
#define ARGUMENTS PASTE(INPUTS_TO_, LAST_OPERAND)(FIRST_ARGUMENT, NEXT_ARGUMENT)

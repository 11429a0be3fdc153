// torch.autocast("hekla"), with the operator lists and the rules that PyTorch has for CUDA.
//
// One boxed kernel serves each rule. PyTorch's templates would make a function for each of 130
// operators, and take minutes to compile.
#include <ATen/autocast_mode.h>

#include <initializer_list>
#include <span>

namespace hekla::aten {
namespace {

constexpr c10::DeviceType kDevice = c10::DeviceType::PrivateUse1;
constexpr c10::DispatchKey kKey = c10::DispatchKey::AutocastPrivateUse1;

using Arguments = std::span<c10::IValue>;

void cast_all(Arguments arguments, at::ScalarType type) {
  for (c10::IValue& argument : arguments) {
    if (argument.isTensor()) {
      argument = at::autocast::cached_cast(type, argument.toTensor(), kDevice);
    } else if (argument.isTensorList()) {
      const std::vector<at::Tensor> tensors = argument.toTensorVector();
      argument = at::autocast::cached_cast(type, at::TensorList(tensors), kDevice);
    }
  }
}

void to_16_bits(const c10::FunctionSchema& /*schema*/, Arguments arguments) {
  cast_all(arguments, at::autocast::get_autocast_dtype(kDevice));
}

void to_float32(const c10::FunctionSchema& /*schema*/, Arguments arguments) {
  cast_all(arguments, at::kFloat);
}

// For operators that convert as they read, unless the caller has chosen a dtype.
void into_float32(const c10::FunctionSchema& schema, Arguments arguments) {
  if (!at::autocast::is_eligible(arguments[0].toTensor(), kDevice)) return;
  const std::optional<int> dtype = schema.argumentIndexWithName("dtype");
  if (dtype && arguments[*dtype].isNone()) arguments[*dtype] = at::kFloat;
}

void to_widest(const c10::FunctionSchema& /*schema*/, Arguments arguments) {
  at::ScalarType type = at::autocast::get_autocast_dtype(kDevice);
  for (const c10::IValue& argument : arguments) {
    if (argument.isTensor()) type = at::autocast::prioritize(type, argument.toTensor(), kDevice);
  }
  cast_all(arguments, type);
}

void refuse(const c10::FunctionSchema& /*schema*/, Arguments /*arguments*/) {
  TORCH_CHECK(false,
              "binary_cross_entropy and BCELoss are unsafe to autocast, since their gradients "
              "overflow float16. Leave out the sigmoid before them, and use "
              "binary_cross_entropy_with_logits or BCEWithLogitsLoss.");
}

template <auto Rule>
void call_with(const c10::OperatorHandle& op, c10::Stack* stack) {
  const c10::impl::ExcludeDispatchKeyGuard outside_autocast(kKey);
  Rule(op.schema(), Arguments(*stack).last(op.schema().arguments().size()));
  op.callBoxed(stack);
}

template <auto Rule>
void apply(torch::Library& library, std::initializer_list<const char*> names) {
  for (const char* name : names) {
    library.impl(name, torch::CppFunction::makeFromBoxedFunction<&call_with<Rule>>());
  }
}

#define HEKLA_OPERATOR_NAME(name, ...) #name __VA_OPT__("." #__VA_ARGS__),

TORCH_LIBRARY_IMPL(_, AutocastPrivateUse1, library) {
  library.fallback(torch::CppFunction::makeFallthrough());
}

TORCH_LIBRARY_IMPL(aten, AutocastPrivateUse1, library) {
  // NOLINTBEGIN(bugprone-suspicious-missing-comma): the macro joins each name to its overload.
  apply<to_16_bits>(library, {AT_FORALL_LOWER_PRECISION_FP(HEKLA_OPERATOR_NAME)});
  apply<to_float32>(library, {AT_FORALL_FP32(HEKLA_OPERATOR_NAME)});
  // NOLINTEND(bugprone-suspicious-missing-comma)
  apply<to_float32>(library, {"norm.Scalar", "norm.ScalarOpt_dim"});
  apply<into_float32>(library, {AT_FORALL_FP32_SET_OPT_DTYPE(HEKLA_OPERATOR_NAME)});
  apply<to_widest>(library, {AT_FORALL_PROMOTE(HEKLA_OPERATOR_NAME)});
  apply<refuse>(library, {"binary_cross_entropy"});
}

}  // namespace
}  // namespace hekla::aten

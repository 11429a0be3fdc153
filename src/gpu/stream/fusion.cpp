#include "gpu/stream/fusion.h"

namespace hekla::gpu {
namespace {

// Enough for a residual sum and its activation. Each further one would multiply the variants.
constexpr int kMostEpilogues = 2;
constexpr size_t kWordBytes = 8;

}  // namespace

bool Fusion::has_room(const Dispatch& dispatch, size_t more) const {
  // The last word is the zero that release() appends.
  return Dispatch::kHeaderBytes + dispatch.parameters.size() + more + kWordBytes <=
         push_constant_bytes_;
}

void Fusion::hold(const Dispatch& dispatch, const EpilogueTarget& target) {
  ParameterBytes& parameters = held_.emplace(dispatch).parameters;
  parameters.align(kWordBytes);
  own_bytes_ = parameters.size();
  target_ = target;
  epilogues_ = 0;
  has_generated_ = false;
}

bool Fusion::join(const Dispatch& epilogue, const EpilogueTarget& target) {
  expects_epilogue_ = false;
  if (!held_) return false;
  const bool is_welcome = target.is_for_generated ? target_.is_for_generated && epilogues_ == 0
                                                  : !has_generated_ && epilogues_ < kMostEpilogues;
  if (!is_welcome || epilogue.caller != held_->caller || target.kind != target_.kind ||
      target.result.begin != target_.result.begin || target.result.end != target_.result.end ||
      !has_room(*held_, epilogue.parameters.size())) {
    return false;
  }
  for (const Access& read : epilogue.accesses) {
    for (const Access& own : held_->accesses) {
      if (own.writes && own.range.overlaps(read.range)) return false;
    }
  }
  for (const Access& read : epilogue.accesses) held_->accesses.push_back(read);
  for (Definition definition : epilogue.variant.definitions) {
    definition.suffix = epilogues_;
    held_->variant.definitions.push_back(definition);
  }
  held_->parameters.append(epilogue.parameters.data(), epilogue.parameters.size());
  held_->operations += epilogue.operations;
  ++epilogues_;
  has_generated_ = target.is_for_generated;
  return true;
}

Dispatch Fusion::release() {
  Dispatch whole = held_.value();
  held_.reset();
  if (epilogues_ == 0) return whole;
  const uint64_t zero = 0;
  whole.parameters.append(&zero, sizeof zero);
  const auto words = static_cast<int64_t>((whole.parameters.size() - own_bytes_) / kWordBytes);
  whole.variant.definitions.push_back({"EPILOGUES", -1, nullptr, epilogues_});
  whole.variant.definitions.push_back({"EPILOGUE_WORDS", -1, nullptr, words});
  return whole;
}

}  // namespace hekla::gpu

// One workgroup decides which boxes of a block are kept, and appends them to the result.
//
// A box is kept if none of its rivals is. All boxes apply that rule at once, until nothing changes.
// Rivals have better scores, so that ends at the greedy answer after as many rounds as the longest
// chain of overlaps, which is seldom more than a few.

#include "kernels/vision/nms.glsl"

#define BOXES_PER_THREAD (BLOCK / WORKGROUP_SIZE)

shared uint is_kept[WORDS];
shared uint changed_in_round;

int box_of(int slot) { return slot * WORKGROUP_SIZE + int(gl_LocalInvocationIndex); }
uint rivals_of(int box, int word) { return uint(LOAD(i32, parameters.rivals, word * BLOCK + box)); }

void main() {
  const int64_t kept_before = LOAD(i64, parameters.kept_count, 0);
  if (gl_LocalInvocationIndex < WORDS) is_kept[gl_LocalInvocationIndex] = 0;
  if (gl_LocalInvocationIndex == 0) changed_in_round = 0;

  bool is_candidate[BOXES_PER_THREAD];
  uint rival_words[BOXES_PER_THREAD];  // A bit for each word of rivals that is not empty.
  bool wins[BOXES_PER_THREAD];
  [[unroll]] for (int slot = 0; slot < BOXES_PER_THREAD; ++slot) {
    const int box = box_of(slot);
    is_candidate[slot] =
        box < parameters.count && LOAD(i32, parameters.is_beaten, parameters.first + box) == 0;
    rival_words[slot] = 0;
    for (int word = 0; is_candidate[slot] && word <= box / 32; ++word) {
      rival_words[slot] |= uint(rivals_of(box, word) != 0) << word;
    }
    wins[slot] = false;
  }
  barrier();

  for (uint pass = 1;; ++pass) {
    bool flips[BOXES_PER_THREAD];
    [[unroll]] for (int slot = 0; slot < BOXES_PER_THREAD; ++slot) {
      uint beaten = 0;
      for (uint left = rival_words[slot]; left != 0 && beaten == 0; left &= left - 1) {
        beaten = rivals_of(box_of(slot), findLSB(left)) & is_kept[findLSB(left)];
      }
      flips[slot] = wins[slot] != (is_candidate[slot] && beaten == 0);
    }
    barrier();
    [[unroll]] for (int slot = 0; slot < BOXES_PER_THREAD; ++slot) {
      if (flips[slot]) {
        wins[slot] = !wins[slot];
        atomicXor(is_kept[box_of(slot) / 32], 1u << (box_of(slot) & 31));
        changed_in_round = pass;
      }
    }
    barrier();
    if (changed_in_round != pass) break;
  }

  [[unroll]] for (int slot = 0; slot < BOXES_PER_THREAD; ++slot) {
    const int box = box_of(slot);
    int ahead = bitCount(is_kept[box / 32] & (1u << (box & 31)) - 1);
    for (int word = 0; word < box / 32; ++word) ahead += bitCount(is_kept[word]);
    const int64_t place = kept_before + ahead;
    if (wins[slot]) {
      STORE(i64, parameters.kept, place, LOAD(i64, parameters.order, parameters.first + box));
      BOX_AT(parameters.kept_boxes, place) = BOX_AT(parameters.boxes, parameters.first + box);
    }
    if (box == BLOCK - 1) STORE(i64, parameters.kept_count, 0, place + int(wins[slot]));
  }
}

// A round-robin tournament: in `players - 1` rounds, each of an even number of players meets every
// other once. The last stays put, and the rest move round a circle.

ivec2 pair_of(int pair, int round, int players) {
  const int circle = players - 1;
  if (pair == 0) return ivec2(round, circle);
  const int ahead = round + pair - (round + pair >= circle ? circle : 0);
  const int behind = round - pair + (round < pair ? circle : 0);
  return ivec2(min(ahead, behind), max(ahead, behind));
}

// In `players / 2` rounds, each player of the first half meets every one of the second.
ivec2 pair_across(int pair, int round, int players) {
  const int team = players / 2;
  return ivec2(pair, pair + round + (pair + round < team ? team : 0));
}

// The line of a matrix at a place in the tile that two blocks of lines make up.
int line_of(ivec2 blocks, int place) {
  return (place < TILE / 2 ? blocks.x : blocks.y) * (TILE / 2) + place % (TILE / 2);
}

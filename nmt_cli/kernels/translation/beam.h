// One sentence's beam search. It follows decoding/search.py to the bit, and is tested against it.
#pragma once
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

struct SearchRules {
  int beam_size, n_best, end_piece;
  int min_length, limit;    // of a translation, without its end
  int full_length;          // with the end; the penalty grows no further
  int no_repeat;            // as in `DecodeConfig`
  float margin;             // as in `Pruning`
  int horizon;
  const double* penalties;  // by the length, with the end
};

class Beam {
 public:
  // The hypotheses form a tree, in which each piece knows the one before it.
  struct Node {
    int32_t parent, piece;
    int32_t slot;  // of its keys and values, once the model has been fed the piece
  };
  struct Live {
    int32_t node;
    float log_prob;
  };
  struct Ended {
    int32_t node, length;
    float score;
  };

  std::vector<Node> nodes;
  std::vector<Live> live;    // best first; there are none once the search is over
  std::vector<Ended> found;  // best first
  int position = 0;          // of the live hypotheses' newest pieces

  // Every translation starts with `prefix`, whose first piece is the start token.
  Beam(std::vector<int32_t> prefix, SearchRules rules) : prefix(std::move(prefix)), rules(rules) {
    grow(-1, this->prefix[0], 0);
  }

  // Takes each live hypothesis's `beam_size` best pieces and then its end, as `candidates` has them.
  void extend(const float* log_probs, const int64_t* pieces) {
    const int length = ++position - int(prefix.size());
    if (length < 0) {
      const int32_t parent = live[0].node;
      live.clear();
      return grow(parent, prefix[position], 0);
    }
    choose_best(log_probs, pieces, length);
    while (!best.empty() && best.back().log_prob < best[0].log_prob - rules.margin) best.pop_back();
    live.clear();
    for (const Extension& each : best)
      if (each.piece == rules.end_piece)
        offer({each.parent, length, each.log_prob / float(penalty_at(length))});
    // Log-probabilities only fall, so the longest length gives a bound on a hypothesis's score.
    const double penalty = penalty_at(std::min(rules.limit, length + rules.horizon));
    for (const Extension& each : best)
      if (each.piece != rules.end_piece && each.log_prob / penalty > to_beat())
        grow(each.parent, each.piece, each.log_prob);
  }

  // Writes one field of the `count` nodes that lead up to `node`, in their order.
  void trace(int32_t node, int count, int32_t Node::*field, int32_t* out) const {
    for (; count > 0; node = nodes[node].parent) out[--count] = nodes[node].*field;
  }

 private:
  struct Extension {
    int32_t parent, piece;
    float log_prob;
  };

  std::vector<int32_t> prefix;
  SearchRules rules;
  std::vector<Extension> best;
  std::vector<int32_t> history;  // of one hypothesis, without the prefix

  double penalty_at(int length) const {
    return rules.penalties[std::min(length + 1, rules.full_length)];
  }

  void grow(int32_t parent, int32_t piece, float log_prob) {
    live.push_back({int32_t(nodes.size()), log_prob});
    nodes.push_back({parent, piece, -1});
  }

  // Of two equal extensions, the earlier wins. One that is impossible or NaN is never chosen.
  void choose_best(const float* log_probs, const int64_t* pieces, int length) {
    best.clear();
    const bool bans_repeats = rules.no_repeat > 0 && length >= rules.min_length;
    history.resize(bans_repeats ? length : 0);
    for (const Live& parent : live) {
      trace(parent.node, history.size(), &Node::piece, history.data());
      for (int place = 0; place <= rules.beam_size; place++) {
        const Extension next = {parent.node, int32_t(*pieces++), parent.log_prob + *log_probs++};
        const bool is_end = place == rules.beam_size;
        const bool is_allowed = is_end ? length >= rules.min_length : length < rules.limit;
        if (is_allowed && next.log_prob > -INFINITY && !(bans_repeats && repeats(next.piece)))
          keep_if_among_best(best, next, &Extension::log_prob, rules.beam_size);
      }
    }
  }

  // Tells whether `piece` would end a run of `no_repeat` pieces that `history` has already.
  bool repeats(int32_t piece) const {
    const int before = rules.no_repeat - 1;
    for (int last = before; last < int(history.size()); last++)
      if (history[last] == piece &&
          std::equal(history.end() - before, history.end(), history.begin() + last - before))
        return true;
    return false;
  }

  void offer(Ended ended) {
    if (ended.score > to_beat()) keep_if_among_best(found, ended, &Ended::score, rules.n_best);
  }

  float to_beat() const { return int(found.size()) < rules.n_best ? -INFINITY : found.back().score; }

  template <class Item>
  static void keep_if_among_best(std::vector<Item>& items, Item item, float Item::*value, int most) {
    int place = items.size();
    while (place > 0 && items[place - 1].*value < item.*value) place--;
    if (place >= most) return;
    if (int(items.size()) == most) items.pop_back();
    items.insert(items.begin() + place, item);
  }
};

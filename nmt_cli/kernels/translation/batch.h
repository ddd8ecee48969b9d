// A batch that sentences join and leave at any step. It knows nothing of the model: it writes the
// inputs of the recorded passes, replays them, and hands the candidates to each sentence's beam.
#pragma once
#include <chrono>
#include <list>
#include <vector>

#include "../interface.h"
#include "attention.h"
#include "beam.h"

// Hands out the numbers of slots. The last to come back goes out first, so that few pages are used.
class FreeSlots {
 public:
  int32_t take() {
    if (returned.empty()) return never_used++;
    const int32_t slot = returned.back();
    returned.pop_back();
    return slot;
  }
  void give_back(int32_t slot) { returned.push_back(slot); }

 private:
  std::vector<int32_t> returned;
  int32_t never_used = 0;
};

// What the recorded passes read. `_Passes` in backends/native.py owns this memory.
struct StepInputs {
  int64_t *rows, *sentences;
  int64_t *pieces, *positions;
  int32_t* new_slots;  // where each row's keys and values go
  Group* by_row;       // each hypothesis sees its own past
  int32_t* past_slots;
  Group* by_sentence;  // a sentence's rows see its source
  int32_t* source_slots;
};

struct Batch {
  struct Sentence {
    int64_t id;
    std::vector<int32_t> source, source_slots;
    Beam beam;
  };
  using Sentences = std::list<Sentence>;

  StepInputs inputs;
  int most_rows;
  Sentences joining, running, ended;
  FreeSlots free_source_slots, free_target_slots;

  // Encodes as many of the joining sentences as one pass has rows for.
  void encode(const Call* encoder) {
    int32_t rows = 0, count = 0;
    while (!joining.empty() && rows + int(joining.front().source.size()) <= most_rows) {
      Sentence& sentence = joining.front();
      const int32_t length = sentence.source.size();
      inputs.by_sentence[count++] = {rows, length, rows, length};
      for (int position = 0; position < length; position++, rows++) {
        sentence.source_slots.push_back(free_source_slots.take());
        inputs.source_slots[rows] = sentence.source_slots.back();
        feed(rows, sentence.source[position], position, sentence.source_slots.back());
      }
      running.splice(running.end(), joining, joining.begin());
    }
    run(encoder, rows, count);
  }

  // Runs the decoder on the live hypotheses only, so empty places in a beam cost nothing.
  void decode(const Call* decoder) {
    int32_t rows = 0, count = 0, past = 0, sources = 0;
    for (auto& [id, source, source_slots, beam] : running) {
      const int32_t length = source.size(), seen = beam.position + 1;
      inputs.by_sentence[count++] = {rows, int32_t(beam.live.size()), sources, length};
      std::copy(source_slots.begin(), source_slots.end(), inputs.source_slots + sources);
      sources += length;
      for (const Beam::Live& hypothesis : beam.live) {
        Beam::Node& newest = beam.nodes[hypothesis.node];
        newest.slot = free_target_slots.take();
        feed(rows, newest.piece, beam.position, newest.slot);
        inputs.by_row[rows] = {rows, 1, past, seen};
        beam.trace(hypothesis.node, seen, &Beam::Node::slot, inputs.past_slots + past);
        past += seen;
        rows++;
      }
    }
    run(decoder, rows, count);
  }

  // Each row has `width` candidates.
  void extend(const float* log_probs, const int64_t* pieces, int width) {
    for (auto next = running.begin(); next != running.end();) {
      const auto sentence = next++;
      const int64_t count = sentence->beam.live.size() * width;
      sentence->beam.extend(log_probs, pieces);
      log_probs += count;
      pieces += count;
      if (sentence->beam.live.empty()) {
        free_slots_of(*sentence);
        ended.splice(ended.end(), running, sentence);
      }
    }
  }

  void free_slots_of(const Sentence& sentence) {
    for (auto slot = sentence.source_slots.rbegin(); slot != sentence.source_slots.rend(); ++slot)
      free_source_slots.give_back(*slot);
    for (auto node = sentence.beam.nodes.rbegin(); node != sentence.beam.nodes.rend(); ++node)
      if (node->slot >= 0) free_target_slots.give_back(node->slot);
  }

  void feed(int row, int32_t piece, int position, int32_t slot) {
    inputs.pieces[row] = piece;
    inputs.positions[row] = position;
    inputs.new_slots[row] = slot;
  }

  void run(const Call* calls, int rows, int sentences) {
    *inputs.rows = rows;
    *inputs.sentences = sentences;
    replay(calls);
  }
};

extern "C" Batch* batch_new(const StepInputs* inputs, int most_rows) {
  return new Batch{*inputs, most_rows};
}

extern "C" void batch_delete(Batch* batch) { delete batch; }

// The caller sees to it that there are rows and slots for the sentence, however long it gets.
extern "C" void batch_add(Batch* batch, int64_t id, const int32_t* source, int source_length,
                          const int32_t* prefix, int prefix_length, int beam_size, int n_best,
                          int end_piece, int min_length, int limit, int full_length, int no_repeat,
                          float margin, int horizon, const double* penalties) {
  const SearchRules rules = {beam_size,   n_best,    end_piece, min_length, limit,
                             full_length, no_repeat, margin,    horizon,    penalties};
  Beam beam({prefix, prefix + prefix_length}, rules);
  batch->joining.push_back({id, {source, source + source_length}, {}, std::move(beam)});
}

// Drops a sentence whose search is not over.
extern "C" void batch_remove(Batch* batch, int64_t id) {
  const auto has_id = [id](const Batch::Sentence& sentence) { return sentence.id == id; };
  for (const Batch::Sentence& sentence : batch->running)
    if (has_id(sentence)) batch->free_slots_of(sentence);
  batch->running.remove_if(has_id);
  batch->joining.remove_if(has_id);
}

// Takes at least one step, and more until `seconds` have passed. `decoder` leaves its candidates in
// `log_probs` and `pieces`. Returns how many sentences have ended.
extern "C" int batch_advance(Batch* batch, const Call* encoder, const Call* decoder,
                             const float* log_probs, const int64_t* pieces, int width,
                             float seconds) {
  using Clock = std::chrono::steady_clock;
  const Clock::time_point began = Clock::now();
  while (!batch->joining.empty()) batch->encode(encoder);
  while (!batch->running.empty()) {
    batch->decode(decoder);
    batch->extend(log_probs, pieces, width);
    if (std::chrono::duration<float>(Clock::now() - began).count() >= seconds) break;
  }
  return batch->ended.size();
}

// Takes out a sentence that has ended, and returns how many hypotheses it has. The pieces of each
// start `stride` after those of the last.
extern "C" int batch_take(Batch* batch, int64_t* id, float* scores, int32_t* lengths,
                          int32_t* pieces, int stride) {
  const Beam& beam = batch->ended.front().beam;
  const int count = beam.found.size();
  *id = batch->ended.front().id;
  for (int i = 0; i < count; i++) {
    scores[i] = beam.found[i].score;
    lengths[i] = beam.found[i].length;
    beam.trace(beam.found[i].node, lengths[i], &Beam::Node::piece, pieces + i * stride);
  }
  batch->ended.pop_front();
  return count;
}

// DecodeDetections and SuppressOverlaps.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "runtime/cpu/operators.h"
#include "runtime/cpu/ops/serial_kernel.h"

namespace tandem {
namespace {

struct Box {
  float top, left, bottom, right;

  float area() const { return (bottom - top) * (right - left); }
};

/// Intersection over union.
float overlap(const Box& a, const Box& b) {
  if (a.area() <= 0 || b.area() <= 0) return 0;
  const float shared = std::max(std::min(a.bottom, b.bottom) - std::max(a.top, b.top), 0.0F) *
                       std::max(std::min(a.right, b.right) - std::max(a.left, b.left), 0.0F);
  return shared / (a.area() + b.area() - shared);
}

/// Orders scores, with NaN below any number.
bool is_lower_score(float a, float b) { return std::isnan(a) ? !std::isnan(b) : a < b; }

struct Candidate {
  float score;
  int32_t index;
  /// For detections, the class. In soft suppression, how many of the chosen boxes have lowered the score.
  int32_t mark = 0;
};

/// Candidates, best first. A heap, since few of them are ever looked at. Scores are never NaN.
class Queue {
 public:
  explicit Queue(size_t capacity) { heap_.reserve(capacity); }

  void clear() { heap_.clear(); }
  bool empty() const { return heap_.empty(); }
  void push(const Candidate& candidate) {
    heap_.push_back(candidate);
    std::ranges::push_heap(heap_, is_worse);
  }
  Candidate pop() {
    std::ranges::pop_heap(heap_, is_worse);
    const Candidate best = heap_.back();
    heap_.pop_back();
    return best;
  }

 private:
  static bool is_worse(const Candidate& a, const Candidate& b) {
    return a.score != b.score ? a.score < b.score : a.index > b.index;
  }

  std::vector<Candidate> heap_;
};

class PlannedDetections final : public SerialKernel {
 public:
  PlannedDetections(Chain group, const KernelInfo& /*kernel*/, ThreadPool& pool)
      : SerialKernel(group, pool),
        op_(std::get<DecodeDetections>(*group[0].op)),
        anchors_(group[0].input(0).shape[1]),
        box_stride_(group[0].input(0).shape[2]),
        score_stride_(group[0].input(1).shape[2]),
        queue_(anchors_),
        ranking_(op_.classes) {
    kept_.reserve(anchors_);
    kept_boxes_.reserve(anchors_);
    best_.reserve(op_.max_detections + size_t{1});
  }

 private:
  Status prepare(RowRange /*rows*/) override {
    const size_t entries = static_cast<size_t>(op_.max_detections) * op_.classes_per_detection;
    std::fill_n(output<Box>(0), entries, Box{});
    std::fill_n(output<float>(1), entries, 0.0F);
    std::fill_n(output<float>(2), entries, 0.0F);
    *output<float>(3) = static_cast<float>(op_.per_class ? detect_per_class() : detect_by_best_score());
    return {};
  }

  const float* scores_of(size_t anchor) const { return input<float>(1) + (anchor + 1) * score_stride_ - op_.classes; }

  Box decode(size_t index) const {
    const float* const code = input<float>(0) + index * box_stride_;
    const float* const anchor = input<float>(2) + index * 4;
    const auto centre = [&](int axis, double scale) {
      return static_cast<float>(code[axis] / scale * anchor[axis + 2] + anchor[axis]);
    };
    const auto half = [&](int axis, double scale) {
      return static_cast<float>(std::exp(code[axis + 2] / scale) * anchor[axis + 2] / 2);
    };
    const float y = centre(0, op_.y_scale), half_height = half(0, op_.height_scale);
    const float x = centre(1, op_.x_scale), half_width = half(1, op_.width_scale);
    return {y - half_height, x - half_width, y + half_height, x + half_width};
  }

  /// Leaves in kept_ the best anchors by `score_of` that overlap no better one.
  void suppress(int32_t most, const auto& score_of) {
    queue_.clear();
    for (int32_t anchor = 0; anchor < anchors_; ++anchor) {
      if (const float score = score_of(anchor); score >= op_.score_threshold) queue_.push({score, anchor});
    }
    kept_.clear();
    kept_boxes_.clear();
    while (!queue_.empty() && std::ssize(kept_) < most) {
      const Candidate candidate = queue_.pop();
      const Box box = decode(candidate.index);
      if (std::ranges::any_of(kept_boxes_,
                              [&](const Box& better) { return overlap(better, box) > op_.overlap_threshold; }))
        continue;
      kept_.push_back(candidate);
      kept_boxes_.push_back(box);
    }
  }

  void write(size_t entry, const Candidate& detection) {
    output<Box>(0)[entry] = decode(detection.index);
    output<float>(1)[entry] = static_cast<float>(detection.mark);
    output<float>(2)[entry] = detection.score;
  }

  size_t detect_by_best_score() {
    suppress(op_.max_detections, [this](int32_t anchor) {
      return *std::max_element(scores_of(anchor), scores_of(anchor) + op_.classes, is_lower_score);
    });
    const int32_t ranks = std::min(op_.classes_per_detection, op_.classes);
    for (size_t i = 0; i < kept_.size(); ++i) {
      const float* const scores = scores_of(kept_[i].index);
      std::iota(ranking_.begin(), ranking_.end(), 0);
      for (int32_t rank = 0; rank < ranks; ++rank) {
        const auto best = std::max_element(ranking_.begin() + rank, ranking_.end(), [scores](int32_t a, int32_t b) {
          return is_lower_score(scores[a], scores[b]);
        });
        std::rotate(ranking_.begin() + rank, best, best + 1);
        write(i * op_.classes_per_detection + rank, {scores[ranking_[rank]], kept_[i].index, ranking_[rank]});
      }
    }
    return kept_.size();
  }

  size_t detect_per_class() {
    best_.clear();
    for (int32_t label = 0; label < op_.classes; ++label) {
      suppress(std::min(op_.detections_per_class, op_.max_detections),
               [&](int32_t anchor) { return scores_of(anchor)[label]; });
      for (const Candidate& found : kept_) {
        best_.insert(std::ranges::upper_bound(best_, found.score, std::greater(), &Candidate::score),
                     {found.score, found.index, label});
        if (std::ssize(best_) > op_.max_detections) best_.pop_back();
      }
    }
    for (size_t i = 0; i < best_.size(); ++i) write(i, best_[i]);
    return best_.size();
  }

  DecodeDetections op_;
  int32_t anchors_, box_stride_, score_stride_;
  Queue queue_;
  std::vector<Candidate> kept_, best_;
  std::vector<Box> kept_boxes_;
  std::vector<int32_t> ranking_;
};

class PlannedSuppression final : public SerialKernel {
 public:
  PlannedSuppression(Chain group, const KernelInfo& /*kernel*/, ThreadPool& pool)
      : SerialKernel(group, pool),
        op_(std::get<SuppressOverlaps>(*group[0].op)),
        boxes_(group[0].input(1).shape[0]),
        queue_(boxes_) {}

 private:
  Status prepare(RowRange /*rows*/) override {
    const float least_score = *input<float>(3);
    const float sigma = op_.soft ? *input<float>(4) : 0;
    queue_.clear();
    for (int32_t index = 0; index < boxes_; ++index) {
      if (input<float>(1)[index] > least_score) queue_.push({input<float>(1)[index], index});
    }
    std::fill_n(output<int32_t>(0), op_.max_boxes, 0);
    if (op_.soft) std::fill_n(output<float>(1), op_.max_boxes, 0.0F);

    int32_t count = 0;
    while (count < op_.max_boxes && !queue_.empty()) {
      const Candidate candidate = queue_.pop();
      const float score = decayed_score(candidate, count, sigma);
      if (score == candidate.score) {
        if (op_.soft) output<float>(1)[count] = score;
        output<int32_t>(0)[count++] = candidate.index;
      } else if (score > least_score) {
        queue_.push({score, candidate.index, count});
      }
    }
    *output<int32_t>(op_.soft ? 2 : 1) = count;
    return {};
  }

  Box box_at(size_t index) const {
    const Box& box = input<Box>(0)[index];
    return {std::min(box.top, box.bottom), std::min(box.left, box.right), std::max(box.top, box.bottom),
            std::max(box.left, box.right)};
  }

  /// After the boxes chosen since it was last looked at; NaN if one of them suppresses it outright.
  float decayed_score(const Candidate& candidate, int32_t chosen, float sigma) const {
    float score = candidate.score;
    for (int32_t i = chosen - 1; i >= candidate.mark; --i) {
      const float shared = overlap(box_at(candidate.index), box_at(output<int32_t>(0)[i]));
      if (shared >= *input<float>(2)) return NAN;
      if (sigma > 0) score *= std::exp(-0.5F / sigma * shared * shared);
    }
    return score;
  }

  SuppressOverlaps op_;
  int32_t boxes_;
  Queue queue_;
};

constexpr KernelInfo kDetectionKernel[] = {{"decode_detections_portable"}};
constexpr KernelInfo kSuppressionKernel[] = {{"suppress_overlaps_portable"}};

}  // namespace

const CpuOperator kDecodeDetectionsOperator =
    with_one_kernel<kDetectionKernel, pack_nothing<PlannedDetections, KernelInfo>>();
const CpuOperator kSuppressOverlapsOperator =
    with_one_kernel<kSuppressionKernel, pack_nothing<PlannedSuppression, KernelInfo>>();

}  // namespace tandem

// The items of a tensor list: an immutable array, in which an item may be unset.
//
// Layout    A tree in which each node has 8 children, and the leaves are the tensors. Setting an
// item
//           copies one path and shares the rest, so a loop that fills a list takes about linear
//           time, and a tape can keep every version. An unset range takes no memory.
#pragma once

#include <array>
#include <cstdint>
#include <memory>

#include "base/tensor.h"

namespace tfops {

class Items {
 public:
  // Null if the item is unset. Any index from 0 will do.
  const Tensor* Find(int64_t index) const {
    if (!Reaches(index)) return nullptr;
    const void* node = root_.get();
    for (int level = height_; level > 0 && node != nullptr; --level) {
      node = (*static_cast<const Node*>(node))[Digit(index, level)].get();
    }
    return static_cast<const Tensor*>(node);
  }

  // Null unsets the item.
  Items With(int64_t index, std::shared_ptr<const Tensor> item) const {
    Items changed = *this;
    ++changed.weight_;
    for (; !changed.Reaches(index); ++changed.height_) {
      changed.root_ = std::make_shared<const Node>(Node{changed.root_});
    }
    changed.root_ = Replaced(changed.root_, changed.height_, index, std::move(item));
    return changed;
  }

  // Unsets the items from `length` on.
  Items Truncated(int64_t length) const {
    Items shorter = *this;
    if (Reaches(length)) shorter.root_ = Cut(root_, height_, length);
    return shorter;
  }

  // Calls visit(index, item) for the items that are set, in order.
  template <class Visit>
  void ForEach(const Visit& visit) const {
    VisitAll(root_, height_, 0, visit);
  }

  // How many items were ever set, which bounds how many are.
  int64_t weight() const { return weight_; }

 private:
  static constexpr int kBits = 3;
  using Link = std::shared_ptr<const void>;  // To a Node, or at level 0 to a Tensor.
  using Node = std::array<Link, 1 << kBits>;

  bool Reaches(int64_t index) const { return index >> kBits * height_ == 0; }
  static int Digit(int64_t index, int level) { return index >> kBits * (level - 1) & 7; }

  static Link Replaced(const Link& link, int level, int64_t index, Link item) {
    if (level == 0) return item;
    auto node = link ? std::make_shared<Node>(*static_cast<const Node*>(link.get()))
                     : std::make_shared<Node>();
    Link& child = (*node)[Digit(index, level)];
    child = Replaced(child, level - 1, index, std::move(item));
    return node;
  }

  static Link Cut(const Link& link, int level, int64_t length) {
    if (level == 0 || !link) return nullptr;
    auto node = std::make_shared<Node>(*static_cast<const Node*>(link.get()));
    const int digit = Digit(length, level);
    (*node)[digit] = Cut((*node)[digit], level - 1, length);
    std::fill(node->begin() + digit + 1, node->end(), nullptr);
    return node;
  }

  template <class Visit>
  static void VisitAll(const Link& link, int level, int64_t index, const Visit& visit) {
    if (!link) return;
    if (level == 0) return visit(index, *static_cast<const Tensor*>(link.get()));
    for (int digit = 0; digit < 1 << kBits; ++digit) {
      const Link& child = (*static_cast<const Node*>(link.get()))[digit];
      VisitAll(child, level - 1, index << kBits | digit, visit);
    }
  }

  Link root_;
  int64_t weight_ = 0;
  int height_ = 0;
};

}  // namespace tfops

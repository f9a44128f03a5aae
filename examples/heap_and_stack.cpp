// Each thread builds a tree on the device heap, by recursion. LIBOMPTARGET_INFO=16 prints both sizes.
#include <cstdio>

struct Node {
  Node* left;
  Node* right;
};

static Node* grow(int depth) { return depth == 0 ? nullptr : new Node{grow(depth - 1), grow(depth - 1)}; }

static int count_and_delete(Node* node) {
  if (node == nullptr) return 0;
  const int count = 1 + count_and_delete(node->left) + count_and_delete(node->right);
  delete node;
  return count;
}

int main() {
  constexpr int trees = 256;
  int nodes = 0;
#pragma omp target teams distribute parallel for reduction(+ : nodes)
  for (int tree = 0; tree < trees; ++tree) nodes += count_and_delete(grow(6));
  std::printf("%d nodes were allocated and freed on the device\n", nodes);
  return nodes == trees * 63 ? 0 : 1;
}

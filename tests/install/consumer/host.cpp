// Loads an artifact with no compiler in the process.

#include <iostream>

#include <weft/runtime.h>

int main(int /*argc*/, char** argv) {
  weft::runtime::Model model(argv[1]);
  const std::vector<float> silence(64);
  std::cout << model.forward({{silence, {64}}})[0].values<float>().size() << " samples\n";
}

#include <weft/nn/distributed/mpi.h>
#include <weft/weft.h>

int main() {
  weft::distributed::MpiGroup world;
  weft::nn::Linear layer(2, 2);
  const weft::distributed::DataParallel parallel(world, layer);
}

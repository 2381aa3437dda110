// Weir from C++: sends a string to itself, and prints what arrived.
#include <weir.h>

#include <array>
#include <cstdio>
#include <string>

int main()
{
    const std::string sent = "an echo from C++";
    std::array<char, 64> received{};
    weir_t *weir = nullptr;
    weir_lane_t *lane = nullptr;
    weir_request_t receiving;
    const bool worked =
        weir_open(nullptr, &weir) == WEIR_OK && weir_lane_open(weir, 0, WEIR_PRIORITY_LOW, &lane) == WEIR_OK &&
        weir_irecv(lane, WEIR_ANY_PEER, WEIR_ANY_TAG, received.data(), received.size(), &receiving) == WEIR_OK &&
        weir_send(lane, weir_rank(weir), 1, sent.data(), sent.size()) == WEIR_OK &&
        weir_wait(&receiving, WEIR_FOREVER, nullptr) == WEIR_OK && weir_close(weir, WEIR_FOREVER) == WEIR_OK;
    std::puts(worked ? received.data() : weir_last_error());
    return worked ? 0 : 1;
}

// Thrust's temporary storage from a pool:
//
//     cuwhy::thrust_allocator scratch(pool, stream);
//     thrust::sort(thrust::cuda::par_nosync(scratch).on(stream), first, last);
//
// The algorithm must run on the stream that the allocator was made for.
#ifndef CUWHY_THRUST_HPP
#define CUWHY_THRUST_HPP

#include <cstddef>
#include <new>
#include <stdexcept>

#include <cuwhy/pool.h>

namespace cuwhy
{

class thrust_allocator
{
  public:
    using value_type = char;

    explicit thrust_allocator(cuwhy_pool_stream *registered) noexcept : registered_(registered)
    {
    }

    thrust_allocator(cuwhy_pool *pool, CUstream_st *stream) noexcept : pool_(pool), stream_(stream)
    {
#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
        // The library cannot know what stream 0 means in this file; 2 is cudaStreamPerThread.
        if (!stream_)
            stream_ = reinterpret_cast<CUstream_st *>(2);
#endif
    }

    char *allocate(std::ptrdiff_t count)
    {
        if (count == 0)
            return nullptr;
        void *block = nullptr;
        const auto bytes = static_cast<std::size_t>(count);
        const cuwhy_pool_status status =
            registered_ ? cuwhy_pool_alloc(registered_, bytes, &block)
                        : cuwhy_pool_alloc_async(pool_, stream_, bytes, &block);
        if (status == CUWHY_POOL_OUT_OF_MEMORY)
            throw std::bad_alloc();
        if (status != CUWHY_POOL_OK)
            throw std::runtime_error(cuwhy_pool_strerror(status));
        return static_cast<char *>(block);
    }

    // Thrust calls this from destructors. A block that cannot be freed stays live in the pool.
    void deallocate(char *block, std::size_t) noexcept
    {
        if (registered_)
            cuwhy_pool_free(registered_, block);
        else
            cuwhy_pool_free_async(pool_, stream_, block);
    }

  private:
    cuwhy_pool_stream *registered_ = nullptr;
    cuwhy_pool *pool_ = nullptr;
    CUstream_st *stream_ = nullptr;
};

} // namespace cuwhy

#endif

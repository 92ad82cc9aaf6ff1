/* Encodes one whole sound, so that Rust needs none of libvorbis's structs. */

#include <string.h>
#include <vorbis/vorbisenc.h>

typedef void (*packet_sink)(void *context, const unsigned char *bytes, size_t len);

/* Gives `sink` the identification header, the setup header and then each packet of sound.
   Returns 0, or libvorbis's error. */
int lodestone_encode_vorbis(const float *const *channels, int channel_count, size_t frames,
                            int sample_rate, float quality, packet_sink sink, void *context) {
    vorbis_info info;
    vorbis_info_init(&info);
    int error = vorbis_encode_setup_vbr(&info, channel_count, sample_rate, quality);
    if (!error && channel_count > 2) {
        /* Coupled, six channels are taken for 5.1, and one of them loses all but its bass. */
        int is_coupled = 0;
        error = vorbis_encode_ctl(&info, OV_ECTL_COUPLING_SET, &is_coupled);
    }
    if (!error) error = vorbis_encode_setup_init(&info);
    if (error) {
        vorbis_info_clear(&info);
        return error;
    }

    vorbis_dsp_state state;
    vorbis_block block;
    vorbis_comment comment;
    ogg_packet identification, comments, setup, packet;
    vorbis_analysis_init(&state, &info);
    vorbis_block_init(&state, &block);
    vorbis_comment_init(&comment);
    vorbis_analysis_headerout(&state, &comment, &identification, &comments, &setup);
    sink(context, identification.packet, identification.bytes);
    sink(context, setup.packet, setup.bytes);

    /* Writing no frames ends the stream. */
    size_t done = 0, count;
    do {
        count = min(frames - done, 1024);
        float **buffers = vorbis_analysis_buffer(&state, (int)count);
        for (int channel = 0; channel < channel_count; channel++) {
            memcpy(buffers[channel], channels[channel] + done, count * sizeof(float));
        }
        vorbis_analysis_wrote(&state, (int)count);
        done += count;
        while (!error && vorbis_analysis_blockout(&state, &block) == 1) {
            error = vorbis_analysis(&block, &packet);
            if (!error) sink(context, packet.packet, packet.bytes);
        }
    } while (!error && count > 0);

    vorbis_comment_clear(&comment);
    vorbis_block_clear(&block);
    vorbis_dsp_clear(&state);
    vorbis_info_clear(&info);
    return error;
}

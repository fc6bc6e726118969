// SPDX-License-Identifier: GPL-2.0
/* rdg perf: percentiles, and results as text or JSON. */
#include <stdio.h>
#include <sys/param.h>

#include "perf/perf.h"
#include "snapshot/encode.h"

enum { STEPS = 1 << PERF_STEP_BITS };

static const struct percentile {
	const char *name;
	unsigned int per_mille;
} percentiles[] = {
	{ "min", 0 }, { "p50", 500 }, { "p90", 900 }, { "p99", 990 },
	{ "p999", 999 }, { "max", 1000 },
};

void perf_record(struct perf_histogram *histogram, __u64 ns)
{
	int shift = 63 - __builtin_clzll(ns | STEPS) - PERF_STEP_BITS;

	histogram->buckets[shift * STEPS + (ns >> shift)]++;
	histogram->count++;
	histogram->total += ns;
	histogram->max = MAX(histogram->max, ns);
}

void perf_merge(struct perf_histogram *sum, const struct perf_histogram *part)
{
	for (size_t i = 0; i < PERF_BUCKETS; i++)
		sum->buckets[i] += part->buckets[i];
	sum->count += part->count;
	sum->total += part->total;
	sum->max = MAX(sum->max, part->max);
}

/* The top of the bucket that has the nearest rank. */
static __u64 percentile_ns(const struct perf_histogram *histogram,
			   unsigned int per_mille)
{
	__u64 rank = MAX((histogram->count * per_mille + 999) / 1000, 1);
	__u64 bucket = 0, seen = histogram->buckets[0];
	int shift;

	while (seen < rank)
		seen += histogram->buckets[++bucket];
	shift = MAX(bucket / STEPS, 1) - 1;
	return MIN(((bucket - shift * STEPS + 1) << shift) - 1, histogram->max);
}

static double byte_rate(const struct perf_stream *stream)
{
	double total = 0;

	for (size_t i = 0; i < stream->senders; i++)
		total += stream->byte_rates[i];
	return total;
}

static void print_trips(const struct perf_histogram *trips)
{
	printf("%s, in microseconds:\n  mean %.1f",
	       count_text(trips->count, "round trip"),
	       trips->total / 1e3 / trips->count);
	for (size_t i = 0; i < ARRAY_SIZE(percentiles); i++)
		printf("  %s %.1f", percentiles[i].name,
		       percentile_ns(trips, percentiles[i].per_mille) / 1e3);
	putchar('\n');
}

static void print_stream(const struct perf_options *options, const struct perf_stream *stream)
{
	double least = stream->byte_rates[0], most = least;

	printf("%s %s: %.0f a second, %s/s\n",
	       count_text(stream->datagrams, options->transfer ? "transfer" : "datagram"),
	       options->transfer ? "done" : "read", stream->datagram_rate,
	       bytes_text(byte_rate(stream)));
	if (stream->copied)
		printf("  rdg had to copy %llu of %s\n", stream->copied,
		       count_text(stream->completed, "zero-copy send"));
	if (stream->senders == 1)
		return;
	for (size_t i = 0; i < stream->senders; i++) {
		least = MIN(least, stream->byte_rates[i]);
		most = MAX(most, stream->byte_rates[i]);
	}
	printf("  each of %u sockets had from %s/s to %s/s\n", stream->senders,
	       bytes_text(least), bytes_text(most));
}

static json_object *encode_trips(const struct perf_histogram *trips)
{
	json_object *object = new_object();

	put(object, "count", new_number(trips->count));
	put(object, "mean_ns", new_number(trips->total / trips->count));
	for (size_t i = 0; i < ARRAY_SIZE(percentiles); i++)
		put(object, text("%s_ns", percentiles[i].name),
		    new_number(percentile_ns(trips, percentiles[i].per_mille)));
	return object;
}

static json_object *encode_stream(const struct perf_stream *stream)
{
	json_object *shares, *object = new_object();

	put(object, "datagrams", new_number(stream->datagrams));
	put(object, "datagrams_per_second",
	    must(json_object_new_double(stream->datagram_rate)));
	put(object, "bytes_per_second", new_number(byte_rate(stream)));
	put(object, "completions", new_number(stream->completed));
	put(object, "copied", new_number(stream->copied));
	shares = put_array(object, "shares");
	for (size_t i = 0; i < stream->senders; i++)
		push(shares, new_number(stream->byte_rates[i]));
	return object;
}

void perf_report(const struct perf_options *options,
		 const struct perf_histogram *trips,
		 const struct perf_stream *stream)
{
	json_object *root;

	if (!options->json) {
		if (trips)
			print_trips(trips);
		if (stream)
			print_stream(options, stream);
		return;
	}
	root = new_object();
	put(root, "round_trips", trips ? encode_trips(trips) : NULL);
	put(root, "stream", stream ? encode_stream(stream) : NULL);
	print_json(root, false);
}

// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The memory of one chunk of timers: allocating it, finding its pages and freeing it. */
#include <linux/mm.h>
#include <linux/slab.h>

#include "compat.h"
#include "context.h"

/* A segment's tail is what follows its words: the bounds, and then the posts. */
#define TAIL_OFFSET	offsetof(struct ktw_segment, bounds)
#define POSTS_OFFSET	offsetof(struct ktw_segment, posts)
#define TAIL_PAGES	DIV_ROUND_UP(sizeof(struct ktw_segment) - TAIL_OFFSET, PAGE_SIZE)

#define LINES_BYTES	(KTW_CHUNK_LINES * sizeof(struct ktw_line))
#define LINKS_BYTES	(KTW_CHUNK_TIMERS * sizeof(struct ktw_link))
#define DETAILS_BYTES	(KTW_CHUNK_TIMERS * sizeof(struct ktw_details))

/* A segment's entry in the table (see core/table.h), with the pages of its tail that exist. */
struct paged_leaf {
	struct ktw_leaf leaf;
	void *tail[TAIL_PAGES];
};

/*
 * The memory for one more chunk, and for whatever it needs that the wheel does not have yet.
 * Everything is allocated before anything is installed, so a failure changes nothing.
 */
struct growth {
	struct ktw_base *base;
	struct ktw_header *header;
	struct paged_leaf *leaf;
	void *posts_page;
	void *bounds_page;
	struct ktw_chunk chunk;
	size_t bytes;
	bool failed;
};

static struct paged_leaf *find_leaf(struct ktw_context *ctx, u32 segment)
{
	struct ktw_leaf *leaf = ktw_table_find_leaf(&ctx->wheel.table, segment);

	return leaf ? container_of(leaf, struct paged_leaf, leaf) : NULL;
}

/* Which page of the tail holds byte @offset of a struct ktw_segment. */
static unsigned int tail_page(size_t offset)
{
	return (offset - TAIL_OFFSET) / PAGE_SIZE;
}

static size_t bounds_offset(u32 index)
{
	return TAIL_OFFSET + index % KTW_SEGMENT_TIMERS / KTW_LINE_TIMERS * sizeof(u64);
}

/* A chunk's details fill three pages, which kmalloc() would round up to four. */
static struct ktw_details *allocate_details(void)
{
	return alloc_pages_exact(DETAILS_BYTES, KTW_GFP | __GFP_ZERO);
}

/* After one failure these two allocate nothing, so the caller checks @growth->failed only once. */
static void *grow_by(struct growth *growth, size_t bytes, gfp_t flags)
{
	void *memory = growth->failed ? NULL : kvmalloc(bytes, KTW_GFP | flags);

	growth->failed = !memory;
	growth->bytes += bytes;
	return memory;
}

static void *grow_by_page(struct growth *growth)
{
	void *page = growth->failed ? NULL : (void *)get_zeroed_page(KTW_GFP);

	growth->failed = !page;
	growth->bytes += PAGE_SIZE;
	return page;
}

static void allocate_growth(struct ktw_context *ctx, u32 index, bool with_details,
			    struct growth *growth)
{
	struct paged_leaf *leaf = find_leaf(ctx, index / KTW_SEGMENT_TIMERS);
	unsigned int bounds_page = tail_page(bounds_offset(index));
	bool mappable = ctx->wheel.mappable;

	if (!ctx->wheel.base) {
		growth->base = grow_by(growth, ktw_core_base_size(&ctx->wheel), __GFP_ZERO);
		growth->header = mappable ? grow_by_page(growth) : NULL;
	}
	if (!leaf) {
		growth->leaf = grow_by(growth, sizeof(*leaf), __GFP_ZERO);
		growth->posts_page = mappable ? grow_by_page(growth) : NULL;
	}
	/* With large pages, the bounds share the page of the posts. */
	if (!(leaf && leaf->tail[bounds_page]) &&
	    !(growth->posts_page && bounds_page == tail_page(POSTS_OFFSET)))
		growth->bounds_page = grow_by_page(growth);

	growth->chunk.words = grow_by_page(growth);
	growth->chunk.lines = grow_by(growth, LINES_BYTES, 0);
	growth->chunk.links = grow_by(growth, LINKS_BYTES, 0);
	if (with_details && !growth->failed) {
		growth->chunk.details = allocate_details();
		growth->failed = !growth->chunk.details;
		growth->bytes += DETAILS_BYTES;
	}
}

static void install_growth(struct ktw_context *ctx, u32 index, struct growth *growth)
{
	u32 segment = index / KTW_SEGMENT_TIMERS;
	struct ktw_chunk *chunk = &growth->chunk;
	size_t bounds = bounds_offset(index);
	struct paged_leaf *leaf = growth->leaf;

	if (growth->base)
		ktw_core_set_base(&ctx->wheel, growth->base, growth->header);
	if (leaf)
		ctx->wheel.table.leaves[segment] = &leaf->leaf;
	else
		leaf = find_leaf(ctx, segment);
	if (growth->posts_page) {
		leaf->tail[tail_page(POSTS_OFFSET)] = growth->posts_page;
		leaf->leaf.posts = growth->posts_page + offset_in_page(POSTS_OFFSET);
	}
	if (growth->bounds_page)
		leaf->tail[tail_page(bounds)] = growth->bounds_page;

	chunk->bounds = leaf->tail[tail_page(bounds)] + offset_in_page(bounds);
	ktw_core_add_chunk(&ctx->wheel, index, chunk);

	ctx->memory += growth->bytes;
	ctx->reserved += KTW_CHUNK_TIMERS;
	ctx->in_use = true;
}

static void free_chunk(const struct ktw_chunk *chunk)
{
	free_page((unsigned long)chunk->words);
	kvfree(chunk->lines);
	kvfree(chunk->links);
	if (chunk->details)
		free_pages_exact(chunk->details, DETAILS_BYTES);
}

static void free_leaf(struct paged_leaf *leaf)
{
	unsigned int i;

	for (i = 0; i < TAIL_PAGES; i++)
		free_page((unsigned long)leaf->tail[i]);
	kvfree(leaf);
}

/* The caller has charged the account for the timers. */
int ktw_add_chunk(struct ktw_context *ctx, u32 index, bool with_details)
{
	struct growth growth = {};

	lockdep_assert_held(&ctx->grow_lock);

	allocate_growth(ctx, index, with_details, &growth);
	if (growth.failed) {
		free_chunk(&growth.chunk);
		free_page((unsigned long)growth.bounds_page);
		free_page((unsigned long)growth.posts_page);
		kvfree(growth.leaf);
		free_page((unsigned long)growth.header);
		kvfree(growth.base);
		return -ENOMEM;
	}

	spin_lock_irq(&ctx->lock);
	install_growth(ctx, index, &growth);
	spin_unlock_irq(&ctx->lock);
	return 0;
}

/* Gives the chunk of @index its details, if it has none. The chunk must exist. */
int ktw_add_details(struct ktw_context *ctx, u32 index)
{
	struct ktw_chunk *chunk = ktw_table_find(&ctx->wheel.table, index);
	struct ktw_details *details;

	lockdep_assert_held(&ctx->grow_lock);

	if (chunk->details)
		return 0;
	details = allocate_details();
	if (!details)
		return -ENOMEM;

	spin_lock_irq(&ctx->lock);
	chunk->details = details;
	ctx->memory += DETAILS_BYTES;
	spin_unlock_irq(&ctx->lock);
	return 0;
}

/* Takes a page of a struct ktw_segment out of every mapping of this wheel. */
static void unmap_page(struct ktw_context *ctx, u32 segment, size_t offset)
{
	lockdep_assert_held(&ctx->map_lock);

	unmap_mapping_range(&ctx->mapping, KTW_SEGMENT_OFFSET(segment) + offset, PAGE_SIZE, 1);
}

/* A mask of the pages of the tail that the leaf's chunks need. */
static unsigned int needed_tail_pages(const struct paged_leaf *leaf)
{
	unsigned int i, needed = 0;

	for (i = 0; i < KTW_LEAF_CHUNKS; i++) {
		if (leaf->leaf.chunks[i].words)
			needed |= BIT(tail_page(bounds_offset(i * KTW_CHUNK_TIMERS))) |
				  BIT(tail_page(POSTS_OFFSET));
	}
	return needed;
}

/* Frees the pages of the tail that no chunk needs, and the leaf if it has no chunk. */
static void trim_leaf(struct ktw_context *ctx, u32 segment)
{
	struct paged_leaf *leaf = find_leaf(ctx, segment);
	unsigned int i, needed = needed_tail_pages(leaf);
	void *unneeded[TAIL_PAGES] = {};

	spin_lock_irq(&ctx->lock);
	for (i = 0; i < TAIL_PAGES; i++) {
		if (!leaf->tail[i] || (needed & BIT(i)))
			continue;
		swap(unneeded[i], leaf->tail[i]);
		ctx->memory -= PAGE_SIZE;
	}
	if (!needed) {
		ctx->wheel.table.leaves[segment] = NULL;
		ctx->memory -= sizeof(*leaf);
	}
	spin_unlock_irq(&ctx->lock);

	for (i = 0; i < TAIL_PAGES; i++) {
		if (!unneeded[i])
			continue;
		unmap_page(ctx, segment, TAIL_OFFSET + i * PAGE_SIZE);
		free_page((unsigned long)unneeded[i]);
	}
	if (!needed)
		free_leaf(leaf);
}

/*
 * Frees the chunk that starts at @index, unless it has a pending timer: removes it from the
 * table, then from every mapping, and only then frees it. The caller uncharges the account.
 */
void ktw_trim_chunk(struct ktw_context *ctx, u32 index)
{
	u32 segment = index / KTW_SEGMENT_TIMERS;
	struct ktw_chunk chunk;
	bool removed;

	lockdep_assert_held(&ctx->grow_lock);

	mutex_lock(&ctx->map_lock);
	spin_lock_irq(&ctx->lock);
	removed = ktw_core_remove_chunk(&ctx->wheel, index, &chunk);
	if (removed) {
		ctx->memory -= PAGE_SIZE + LINES_BYTES + LINKS_BYTES;
		ctx->memory -= chunk.details ? DETAILS_BYTES : 0;
		ctx->reserved -= KTW_CHUNK_TIMERS;
	}
	spin_unlock_irq(&ctx->lock);

	if (removed) {
		unmap_page(ctx, segment, index % KTW_SEGMENT_TIMERS * sizeof(u64));
		free_chunk(&chunk);
		trim_leaf(ctx, segment);
	}
	mutex_unlock(&ctx->map_lock);
}

void ktw_free_table(struct ktw_context *ctx)
{
	u32 segment, i;

	for (segment = 0; segment < ctx->wheel.table.segments; segment++) {
		struct paged_leaf *leaf = find_leaf(ctx, segment);

		if (!leaf)
			continue;
		for (i = 0; i < KTW_LEAF_CHUNKS; i++)
			free_chunk(&leaf->leaf.chunks[i]);
		free_leaf(leaf);
		cond_resched();
	}
	free_page((unsigned long)ctx->wheel.header);
	kvfree(ctx->wheel.base);
}

/* The page that holds byte @offset of a struct ktw_segment, or NULL. */
void *ktw_find_page(struct ktw_context *ctx, u32 segment, size_t offset)
{
	struct paged_leaf *leaf = find_leaf(ctx, segment);

	lockdep_assert_held(&ctx->lock);

	if (!leaf || offset >= sizeof(struct ktw_segment))
		return NULL;
	if (offset < TAIL_OFFSET)
		return leaf->leaf.chunks[offset / PAGE_SIZE % KTW_LEAF_CHUNKS].words;
	return leaf->tail[array_index_nospec(tail_page(offset), TAIL_PAGES)];
}

// The way forward: draw a stage, weigh it, and resample when the weights have grown uneven. A stage that would leave
// too few particles is brought in by degrees, with moves in between.

#include "base/elementary.h"
#include "solve/particles/particle_run.h"

enum { MOST_TRIAL_BATCHES = 4, LEAST_TRIAL_WORTH = 8, MOST_LEVELS = 40, BISECTIONS = 7 };
// Shares of the effective particles: below the first they are resampled, and a stage that keeps less than the second
// is tempered, in levels that each keep the third.
static const double resampling_share = 0.5, tempering_share = 0.02, level_share = 0.3;
// The conditional always draws some particles, so that no candidate can make a weight much larger.
static const double least_first_share = 0.1, least_share = 0.05, essential_share = 0.4, gated_share = 5;
// No other candidate is tried if the conditional keeps this share of a batch.
static const double good_share = 0.25;
// Moves may take this many times the work of the stages so far, with this much added.
static const double move_allowance = 10, spare_work = 1000;
// Going back over a generation may take this many times the work since the last such one.
static const double backward_allowance = 2;

typedef struct {
    double sum, squares;
    double peak; // the gain that was taken as 0
} tally;

static double worth_of(tally total) { return total.sum > 0 ? total.sum * total.sum / total.squares : 0; }

HMP_KERNEL static double peak_gain(const double *weights, const double *gains, size_t count) {
    double peak = -INFINITY;
#pragma omp simd reduction(max : peak)
    for (size_t i = 0; i < count; i++) {
        double gain = (weights[i] > 0) & (gains[i] < INFINITY) ? gains[i] : -INFINITY;
        peak = gain > peak ? gain : peak;
    }
    return peak;
}

// out = weights × exp(power × (gains - peak)). A gain that is not a number rules its particle out.
HMP_KERNEL static tally reweigh(const double *weights, const double *gains, size_t count, double power, double peak,
                                double *out) {
    double sum = 0, squares = 0;
#pragma omp simd reduction(+ : sum, squares)
    for (size_t i = 0; i < count; i++) {
        double gain = gains[i] - peak, weight = weights[i] * hmp_exp(power * gain);
        weight = (gain <= 0) & (weight > 1e-100) ? weight : 0;
        out[i] = weight;
        sum += weight;
        squares += weight * weight;
    }
    return (tally){sum, squares, peak};
}

static void find_gains(hmp_particle_batch batch, hmp_index stage, double *gains) {
    const hmp_particle_plan *plan = batch.plan;
    memset(gains, 0, batch.count * sizeof *gains);
    for (hmp_index s = plan->first_step[stage]; s < plan->first_step[stage + 1]; s++)
        hmp_add_step_excess(batch, &plan->steps[s], 1, gains);
    for (hmp_index i = plan->terms_of.start[stage]; i < plan->terms_of.start[stage + 1]; i++) {
        const hmp_term *term = &plan->terms[plan->terms_of.items[i]];
        if (hmp_is_of_target(term)) hmp_add_term(batch, term, 1, gains);
    }
}

static void draw_stage(hmp_particle_batch batch, hmp_index stage, double *gains) {
    for (hmp_index s = batch.plan->first_step[stage]; s < batch.plan->first_step[stage + 1]; s++)
        hmp_draw_step(batch, &batch.plan->steps[s]);
    if (gains) find_gains(batch, stage, gains);
}

// The share that a candidate has whatever a trial shows.
static double least_share_of(const hmp_candidate *candidate) {
    return candidate->own && candidate->own->factor.group->kind->proposal.is_essential ? essential_share : 0;
}

static void share_out(hmp_particle_step *step, const hmp_particle_trial *trial, tally total, bool is_poor) {
    // Shares need not sum to 1. The first candidate alone is much quicker, so it need not be quite as good.
    bool alone = trial->squares_alone < 2 * total.squares;
    for (int k = 1; k < step->candidate_count; k++) {
        hmp_candidate *candidate = &step->candidates[k];
        double share = trial->credit[k] / total.sum;
        if (alone || share < least_share) share = 0;
        // One with a gate is the best there is for its state, but only hinders a stage that has to be tempered.
        if (candidate->gate.slot != HMP_NONE) share = alone && is_poor ? 0 : gated_share;
        // A factor's own proposal may be the only way to meet it, so it takes a sound trial to drop one.
        if (candidate->own && worth_of(total) < LEAST_TRIAL_WORTH) share = fmax(share, candidate->share);
        candidate->share = fmax(share, least_share_of(candidate));
    }
    step->candidates[0].share = fmax(trial->credit[0] / total.sum, least_first_share);
}

static hmp_particle_batch trial_batch(const hmp_mover *mover, size_t number, size_t batches) {
    hmp_particle_batch batch = mover->batch;
    batch.first = (2 * number + 1) * mover->count / (2 * batches) / HMP_BATCH * HMP_BATCH;
    hmp_next_batch(&batch, mover->count);
    return batch;
}

// Draws a stage for a few batches, by the gated candidates and the first `candidates` of each step, and weighs them.
static tally try_candidates(hmp_particle_run *run, hmp_index stage, int candidates, size_t batches, double *weights) {
    for (hmp_index s = run->plan->first_step[stage]; s < run->plan->first_step[stage + 1]; s++) {
        hmp_particle_step *step = &run->plan->steps[s];
        int tried = HMP_MIN(step->candidate_count, candidates);
        for (int k = 0; k < step->candidate_count; k++)
            step->candidates[k].share = k < tried ? 1.0 / tried : least_share_of(&step->candidates[k]);
        for (int k = 1; k < step->candidate_count; k++)
            if (step->candidates[k].gate.slot != HMP_NONE) step->candidates[k].share = gated_share;
    }
    double gains[MOST_TRIAL_BATCHES * HMP_BATCH];
    size_t count = 0;
    for (size_t b = 0; b < batches; b++) {
        hmp_particle_batch batch = trial_batch(&run->mover, b, batches);
        draw_stage(batch, stage, gains + count);
        for (size_t i = 0; i < batch.count; i++) weights[count++] = run->weights[batch.first + i];
    }
    return reweigh(weights, gains, count, 1, peak_gain(weights, gains, count), weights);
}

// Unless the conditionals do well enough alone, each candidate gets a share by the weight that it accounts for.
static void tune_candidates(hmp_particle_run *run, hmp_index stage) {
    hmp_particle_step *first = run->plan->steps + run->plan->first_step[stage];
    hmp_particle_step *end = run->plan->steps + run->plan->first_step[stage + 1];
    bool has_several = false;
    for (const hmp_particle_step *step = first; step < end; step++) has_several |= step->candidate_count > 1;
    if (!has_several) return;
    double weights[MOST_TRIAL_BATCHES * HMP_BATCH];
    if (worth_of(try_candidates(run, stage, 1, 1, weights)) > good_share * HMP_BATCH) return;
    const size_t batches = HMP_MIN(run->mover.count / (16 * HMP_BATCH) + 1, MOST_TRIAL_BATCHES);
    const tally total = try_candidates(run, stage, HMP_MOST_CANDIDATES, batches, weights);
    for (hmp_particle_step *step = first; step < end && total.sum > 0; step++) {
        if (step->candidate_count < 2) continue;
        hmp_particle_trial trial = {0};
        for (size_t b = 0; b < batches; b++)
            hmp_add_to_trial(trial_batch(&run->mover, b, batches), step, weights + b * HMP_BATCH, &trial);
        share_out(step, &trial, total, worth_of(total) < tempering_share * HMP_BATCH * (double)batches);
    }
}

HMP_KERNEL static void fill(double *values, size_t count, double value) {
    for (size_t i = 0; i < count; i++) values[i] = value;
}

void hmp_resample_run(hmp_particle_run *run, hmp_generation generation) {
    hmp_resample(&run->population, run->weights, hmp_random_uniform(run->mover.batch.random), generation);
    fill(run->weights, run->mover.count, 1);
}

typedef struct {
    hmp_particle_run *run;
    double *gains, *tried; // of each particle: the stage's log weight, and the weight that it would then have
    double worth;          // the effective number of particles
} forward_pass;

static tally try_power(forward_pass *pass, double power, double peak) {
    return reweigh(pass->run->weights, pass->gains, pass->run->mover.count, power, peak, pass->tried);
}

// Takes the weights that were tried last.
HMP_KERNEL static void adopt(forward_pass *pass, tally total, double power) {
    hmp_particle_run *run = pass->run;
    const size_t count = run->mover.count;
    const double scale = (double)count / total.sum, *tried = pass->tried;
    double *weights = run->weights;
#pragma omp simd
    for (size_t i = 0; i < count; i++) weights[i] = tried[i] * scale;
    run->log_evidence += power * total.peak - log(scale);
    pass->worth = worth_of(total);
    run->fewest = fmin(run->fewest, pass->worth);
}

// About the largest power, up to `most`, that leaves this many effective particles.
static double power_that_leaves(forward_pass *pass, double worth, double most, double peak) {
    double low = -40, high = 0; // powers of two
    for (int i = 0; i < BISECTIONS; i++) {
        double middle = (low + high) / 2;
        if (worth_of(try_power(pass, most * exp2(middle), peak)) >= worth)
            low = middle;
        else
            high = middle;
    }
    return most * exp2(low);
}

static void move_recent(hmp_mover *mover) {
    const hmp_index stage = mover->stage, first = HMP_MAX(stage - HMP_MOVE_REACH + 1, 0);
    hmp_move_stages(mover, first, stage, true);
    if (first < stage) hmp_move_stages(mover, stage, stage, true);
    hmp_move_stages(mover, first, stage, true);
    hmp_move_choices(mover, stage);
}

// What hard constraints rule out is lost at any power, so tempering is judged against the particles that they leave.
static bool weigh(forward_pass *pass, bool may_move) {
    hmp_particle_run *run = pass->run;
    hmp_mover *mover = &run->mover;
    mover->power = 0;
    for (int level = 0;; level++) {
        const double left = 1 - mover->power, peak = peak_gain(run->weights, pass->gains, mover->count);
        const double share = level ? level_share : tempering_share;
        tally total = try_power(pass, left, peak);
        if (!(total.sum > 0)) return false;
        double possible = 0;
        if (may_move && level < MOST_LEVELS && worth_of(total) < share * pass->worth) {
            possible = worth_of(try_power(pass, 1e-30, peak));
            total = try_power(pass, left, peak);
        }
        if (worth_of(total) >= share * possible) {
            adopt(pass, total, left);
            mover->power = 1;
            return true;
        }
        double power = power_that_leaves(pass, level_share * possible, left, peak);
        adopt(pass, try_power(pass, power, peak), power);
        mover->power += power;
        hmp_resample_run(run, (hmp_generation){.stage = mover->stage - 1});
        pass->worth = (double)mover->count;
        move_recent(mover);
        for (hmp_particle_batch batch = mover->batch; hmp_next_batch(&batch, mover->count);)
            find_gains(batch, mover->stage, pass->gains + batch.first);
    }
}

// It is 0 if the stage leaves the weights as they are.
static double cost_of_weighing(const hmp_particle_plan *plan, hmp_index stage) {
    double cost = 0;
    for (hmp_index i = plan->terms_of.start[stage]; i < plan->terms_of.start[stage + 1]; i++)
        if (hmp_is_of_target(&plan->terms[plan->terms_of.items[i]]))
            cost += hmp_cost_of(&plan->terms[plan->terms_of.items[i]]);
    for (hmp_index s = plan->first_step[stage]; s < plan->first_step[stage + 1]; s++)
        cost += plan->steps[s].is_free || plan->steps[s].guess;
    return cost;
}

bool hmp_run_forward(hmp_particle_run *run) {
    const hmp_particle_plan *plan = run->plan;
    hmp_mover *mover = &run->mover;
    forward_pass pass = {run, hmp_take_array(&run->population), hmp_take_array(&run->population), (double)mover->count};
    fill(run->weights, mover->count, 1);
    double work = 0, work_when_whole = 0;
    for (hmp_index stage = 0; stage < plan->weighed_stages; stage++) {
        const double cost = cost_of_weighing(plan, stage);
        work += cost + plan->first_slot[stage + 1] - plan->first_slot[stage];
        mover->stage = stage;
        hmp_open_slots(&run->population, stage);
        tune_candidates(run, stage);
        for (hmp_particle_batch batch = mover->batch; hmp_next_batch(&batch, mover->count);)
            draw_stage(batch, stage, cost > 0 ? pass.gains + batch.first : NULL);
        if (cost > 0 && !weigh(&pass, mover->work < move_allowance * (work + spare_work))) return false;
        if (plan->filters) {
            hmp_read_particles(run, stage);
            hmp_forget(&run->population, stage - HMP_MOVE_REACH);
        }
        if (pass.worth >= resampling_share * (double)mover->count || stage == plan->weighed_stages - 1) continue;
        bool is_whole = !plan->filters && plan->straddling[stage] <= backward_allowance * (work - work_when_whole);
        if (is_whole) work_when_whole = work;
        hmp_resample_run(run, (hmp_generation){.stage = stage, .is_whole = is_whole});
        pass.worth = (double)mover->count;
    }
    hmp_give_back(&run->population, pass.gains);
    hmp_give_back(&run->population, pass.tried);
    return true;
}
